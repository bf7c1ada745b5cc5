"""Where a training step's time goes. `profile_step` takes any callable, and `phase` names its parts."""

from harness.profiling.capture import profile_step
from harness.profiling.ranges import phase
from harness.store.profile import Breakdown

__all__ = ["Breakdown", "phase", "profile_step"]
