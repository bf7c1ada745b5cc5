"""The scripts that chose the benchmark's workloads, and the entries that test its scores."""
