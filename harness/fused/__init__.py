"""The fused network: a wrapper that runs a built-in network on a CPU with no torch operator between its kernels.

It runs the kernels that the network's own methods run, and those methods are its reference. But between kernels that
have emptied the cache, each of torch's small operators takes tens of microseconds, and together they took longer than
a small step's arithmetic.
"""
