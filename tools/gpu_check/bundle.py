"""One folder with the wheels and the data that a node with no network may lack."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from tools.gpu_check import ROOT, Refused

MOST_BYTES = 50_000_000
CONTENTS = "bundle.json"
WHEELS = Path(__file__).with_name("wheels.txt")
GLIBC = ("2_28", "2_27", "2_24", "2_17", "2_12", "2_5")
"""pip matches each of these exactly."""


def bundle(folder: Path, dataset: str | None, edge_features: int | None, python: str, processor: str) -> None:
    """An earlier bundle stays until the new one is whole."""
    from tools.gpu_check import data

    if not re.fullmatch(r"3\.\d+", python):
        raise Refused(f"Give the node's Python as in 3.12, not {python!r}.")
    require_own(folder, CONTENTS)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "bundle")
        download(draft / "wheels", python, processor)
        room = MOST_BYTES - size(draft)
        packed = data.pack(data.read(dataset, Path(scratch)), draft / "data", edge_features, room)
        contents = {"python": python, "platform": f"linux-{processor}", "data": packed}
        (draft / CONTENTS).write_text(json.dumps(contents, indent=1))
        if (total := size(draft)) > MOST_BYTES:
            raise Refused(
                f"The bundle would take {total / 1e6:.1f} MB, of which {size(draft / 'data') / 1e6:.1f} are data, "
                f"and the most is {MOST_BYTES / 1e6:g}. Choose a smaller dataset."
            )
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(draft, folder)
    print(f"{folder}: {total / 1e6:.1f} MB, for Python {python} on {processor}, with {packed['about']}.")


def download(folder: Path, python: str, processor: str) -> None:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    command += [f"--python-version={python}", f"--dest={folder}", f"--requirement={WHEELS}"]
    command += [f"--constraint={ROOT / 'constraints.txt'}", f"--platform=manylinux2014_{processor}"]
    if subprocess.run(command + [f"--platform=manylinux_{each}_{processor}" for each in GLIBC]).returncode:
        raise Refused(f"pip could not download the wheels for Python {python} on {processor}.")


def unpack(folder: Path, scratch: Path) -> dict[str, Any] | None:
    """Put a bundle's packages in `scratch`/site and its data in `scratch`/data, and return the data's facts."""
    if not (folder / CONTENTS).is_file():
        return None
    contents = json.loads((folder / CONTENTS).read_bytes())
    made_for = f"Python {contents['python']} on {contents['platform']}"
    here = f"Python {sysconfig.get_python_version()} on {sysconfig.get_platform()}"
    if made_for != here:
        print(f"The bundle's wheels are for {made_for}, not {here}, and are left out.")
    for wheel in folder.glob("wheels/*.whl") if made_for == here else ():
        with zipfile.ZipFile(wheel) as packed:
            packed.extractall(scratch / "site")
    shutil.copytree(folder / "data", scratch / "data")
    return contents["data"]


def require_own(folder: Path, *signs: str | Path) -> None:
    """Before a folder is replaced: it must be empty, or hold one of the files that show it to be an earlier one."""
    if any(folder.glob("*")) and not any((folder / sign).exists() for sign in signs):
        raise Refused(f"{folder} would be replaced, and holds other files. Remove it, or name another.")


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
