"""Sprint, our own strategy, and its parts, each of which joins any other rule."""

from .parts import Alternate, Ema, Soap, Sprint

__all__ = ["Alternate", "Ema", "Soap", "Sprint"]
