"""Where runs go: processes, GPUs and Slurm."""
