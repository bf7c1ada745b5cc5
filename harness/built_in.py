"""`harness.built_in.baselines` and `.cascade` are the project's own, whatever a user's packages are named."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1])]
