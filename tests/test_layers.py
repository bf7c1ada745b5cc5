"""The built-in plugins prove that an outsider's can do whatever they do."""

import ast
from pathlib import Path

import harness

ROOT = Path(__file__).parents[1]


def imports(*packages):
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def test_plugins_import_only_public_names():
    used = {name for name in imports("baselines", "cascade") if name.startswith("harness.")}
    assert used and used <= {f"harness.{name}" for name in harness.__all__}
