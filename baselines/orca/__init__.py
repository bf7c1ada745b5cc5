"""Orca (Li, Shen, Chen and Yuan, SIGMOD 2023): reuse neighbours' embeddings in place of recomputing them."""

from .plugin import Orca

__all__ = ["Orca"]
