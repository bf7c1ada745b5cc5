"""A user's YAML: a description, a suite, or the value of `--set`."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError

MOST_BYTES, MOST_VALUES = 2**18, 20_000


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def size(node: yaml.Node) -> int:
            """Count the values with every alias spelt out. PyYAML would let the last of a repeated key win."""
            if not isinstance(node, yaml.MappingNode):
                return 1 + sum(map(size, node.value if isinstance(node, yaml.SequenceNode) else ()))
            seen: dict[str, yaml.Node] = {}
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and seen.setdefault(key.value, key) is not key:
                    raise ValueError(
                        f"line {key.start_mark.line + 1} sets {key.value!r} a second time. Keep one."
                    )
            return 1 + sum(size(key) + size(value) for key, value in node.value)

        if size(node) > MOST_VALUES:
            raise ValueError(
                f"with its aliases it holds more than {MOST_VALUES:,} values, which is the limit."
            )
        return super().construct_document(node)


class _TextLoader(_Loader):
    """Takes no plain value for a number or a truth value, so that `no` and `1.10` stay as they were written."""

    yaml_implicit_resolvers = {"<": _Loader.yaml_implicit_resolvers["<"]}  # noqa: RUF012  (the merge key, <<)


def read_yaml(source: Path | str, owner: str | None = None, as_text: bool = False) -> Any:
    """Parse a file, or the text itself. With `as_text`, every value is a string."""
    try:
        if (source.stat().st_size if isinstance(source, Path) else len(source)) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 1024} KiB, which is the limit.")
        content = source.read_bytes() if isinstance(source, Path) else source
        return yaml.load(content, _TextLoader if as_text else _Loader)
    except (OSError, yaml.YAMLError, ValueError, RecursionError) as error:
        cause = (
            "it is nested too deeply." if isinstance(error, RecursionError) else " ".join(str(error).split())
        )
        raise InputError(f"{owner or source} is not valid YAML, or cannot be read: {cause}") from None
