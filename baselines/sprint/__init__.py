"""Sprint, our own strategy, and its parts, each of which joins any other rule."""

from .parts import Alternate, Ema, Precondition, Soap, Sprint

__all__ = ["Alternate", "Ema", "Precondition", "Soap", "Sprint"]
