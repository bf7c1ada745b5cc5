"""The first minutes on a GPU: gather what a closed node lacks, run the check there, and publish what it found.

Until the bundle is unpacked, a node may be unable to import the harness. So only `data` and `publish` do.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECORDS = Path("results/published/gpu")
"""Inside the check's folder, as inside the checkout."""
BOARD = "benchmark-gpu"
"""The suite that scores a few entries. Its records lie beside RECORDS."""
FINDINGS = "check.json"
"""Beside the records: all else that the check found."""


class Refused(Exception):
    """Its message is all that a user sees."""
