"""The operations of a step: a plain torch reference, and a tuned version for each device."""

from harness.kernels import recompile

recompile.install()
