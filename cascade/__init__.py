"""Cascade (Dai, Tang and Zhang, ASPLOS 2025): batches that grow until some node would go too stale."""

from .independent import Independent
from .plugin import Cascade

__all__ = ["Cascade", "Independent"]
