"""A user's YAML file: a description, or a suite."""

from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML would let the last of a repeated key win."""
        mapping, seen = super().compose_mapping_node(anchor), set()
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(
                        f"line {key.start_mark.line + 1} sets {key.value!r} a second time. Keep one."
                    )
                seen.add(key.value)
        return mapping


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(
            f"{path} is not valid YAML, or cannot be read: {' '.join(str(error).split())}"
        ) from None
