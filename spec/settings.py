"""A spec as dotted keys: what a run records, and what tells two runs or two variants apart."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from tfx_linear.spec.keys import Spec

type Settings = dict[str, Any]

# They say where things are, and not what the model is. Beam's options may hold secrets.
_PLACES = (
    "name",
    "output",
    "beam",
    "data.path",
    "data.test_path",
    "data.sql.url",
    "data.sql.timeout",
    "train.cluster",
    "validate.schema",
    "push.path",
)


def settings_of(spec: Spec) -> Settings:
    """The keys that do not have their defaults."""
    return {key: value for key, value in _flattened(spec) if key not in _PLACES and value != _defaults().get(key)}


def value_of(settings: Mapping[str, Any], key: str) -> Any:
    """None for a key of a section that is absent, such as `features.kernel.size`."""
    return settings.get(key, _defaults().get(key))


def differing_keys(*settings: Mapping[str, Any]) -> list[str]:
    keys = dict.fromkeys(key for one in settings for key in one)
    return [key for key in keys if any(value_of(one, key) != value_of(settings[0], key) for one in settings)]


def as_yaml(value: Any) -> str:
    """On one line, as a user would type it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")


def as_assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={as_yaml(value)}" for key, value in settings.items())


def _flattened(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in type(section).model_fields.items():
        key, value = prefix + (field.alias or name), getattr(section, name)
        # The costs stand in place of a number, so they stay one value.
        if isinstance(value, BaseModel) and not isinstance(field.default, float):
            yield from _flattened(value, f"{key}.")
        else:
            yield key, to_jsonable_python(value)


@cache
def _defaults() -> Settings:
    least = Spec.model_validate_json('{"data": {}, "model": {"type": "linear"}}')
    return dict(_flattened(least)) | {"model.type": None}
