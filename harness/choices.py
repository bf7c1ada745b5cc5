"""The values that a run's settings choose among. They are here so that reading a record imports no torch."""

from typing import Literal

EngineName = Literal["tuned", "reference"]
ProtocolName = Literal["default", "historical", "inductive", "ranking", "tgb", "dyglib", "tgl"]
PAPER_PROTOCOLS = ("dyglib", "tgl")
"""These protocols keep their paper's training negatives and raw values, whatever the settings."""
SLICE_EVENTS = 20_000
"""The most events in one forward pass, unless a run sets fewer."""
