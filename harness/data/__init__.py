"""Event streams: reading, naming and splitting them."""

from typing import TYPE_CHECKING

from harness.sources import lazy_names

if TYPE_CHECKING:
    from harness.data.catalogue import OFFLINE
    from harness.data.loading import load
    from harness.data.split import Split, chronological_split
    from harness.data.stream import EventStream
else:
    __getattr__, __dir__ = lazy_names(globals())

__all__ = ["OFFLINE", "EventStream", "Split", "chronological_split", "load"]
