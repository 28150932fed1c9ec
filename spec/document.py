"""YAML text as plain values, with the place where each key was written.

Scalars stay the text that was typed, and the key's own type reads them. So `positive: 007` and
`positive: Yes` are class names, while `l2: 1e-4` is a number.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, SequenceNode, YAMLError

from tfx_linear.spec.errors import InputError

Key = tuple[str | int, ...]

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


@dataclass
class Document:
    source: str
    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    _value_count: int = 0

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot read the spec: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: the spec is not UTF-8 text. Save it as UTF-8.") from None
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{path}: a spec may have at most {MAX_CHARACTERS:,} characters. Is this the data file?")
        document = cls(str(path))
        values = document.parse(text, (), f"{path}:{{line}}")
        if not isinstance(values, dict):
            raise InputError(f"{path}:1 a spec needs the keys data and model, as `tfx-linear init iris` writes them")
        document.values = values
        return document

    def override(self, assignment: str, option: str = "--set") -> None:
        """Apply one `dotted.key=VALUE`, which `option` gave."""
        dotted, equals, text = assignment.partition("=")
        key = tuple(dotted.strip().split("."))
        if not equals or not all(key):
            self.faults.append(f"{option} {assignment}: needs the form dotted.key=VALUE")
            return
        section = self.values
        for depth, name in enumerate(key[:-1], 1):
            if not isinstance(section.get(name), dict):
                section[name] = {}
                self.places[key[:depth]] = option
            section = section[name]
        self.places[key] = option
        section[key[-1]] = self.parse(text, key, option)

    def place(self, key: Key) -> str:
        """Where a key was written, or else the nearest section around it."""
        return next((self.places[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.places), self.source)

    def locate(self, reason: str) -> str:
        """Put the file and line before a reason that starts with a key."""
        match = re.match(r"(?:(data|features|model|train|validate|evaluate|push)\.[^:\n]+|output|beam|name): ", reason)
        return f"{self.place(tuple(match[0][:-2].split('.')))} {reason}" if match else reason

    def parse(self, text: str, key: Key, place: str) -> Any:
        try:
            node = YAML(typ="safe", pure=True).compose(text)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = place.replace("{line}", str(mark.line + 1 if mark else 1))
            raise InputError(f"{where} is not valid YAML: {getattr(error, 'problem', error)}") from None
        except RecursionError:
            raise InputError(f"{self.source}: the spec nests more than {MAX_DEPTH} levels deep") from None
        return node and self._plain(node, key, place)

    def _plain(self, node: Node, key: Key, place: str) -> Any:
        self._value_count += 1
        if self._value_count > MAX_VALUES or len(key) > MAX_DEPTH:
            raise InputError(
                f"{self.source}: with its aliases written out, the spec passes {MAX_VALUES:,} values "
                f"or {MAX_DEPTH} levels"
            )
        if isinstance(node, SequenceNode):
            return [self._child(item, item, (*key, index), place) for index, item in enumerate(node.value)]
        if not isinstance(node, MappingNode):
            return None if str(node.tag).endswith(":null") else node.value
        mapping: dict[str, Any] = {}
        for name_node, value in node.value:
            name = name_node.value if isinstance(name_node.value, str) else "(a list or mapping)"
            repeated = name in mapping
            mapping[name] = self._child(name_node, value, (*key, name), place)
            if repeated:
                self.faults.append(f"{self.place((*key, name))} {dotted((*key, name))}: is given twice")
        return mapping

    def _child(self, marker: Node, value: Node, key: Key, place: str) -> Any:
        self.places[key] = place.replace("{line}", str(marker.start_mark.line + 1))
        return self._plain(value, key, place)


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
