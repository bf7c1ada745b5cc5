"""The tuned operations of a CPU, in numba."""
