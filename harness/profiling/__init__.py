"""Where a training step's time goes. `profile_step` takes any callable, and `phase` names its parts."""

from typing import TYPE_CHECKING

from harness.sources import lazy_names

if TYPE_CHECKING:
    from harness.profiling.capture import profile_step
    from harness.profiling.ranges import phase
    from harness.store.profile import Breakdown
else:
    __getattr__, __dir__ = lazy_names(globals())

__all__ = ["Breakdown", "phase", "profile_step"]
