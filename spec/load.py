"""From a YAML file or a mapping to a Spec, or to every fault in it at once."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails

from tfx_linear.spec.document import Document, Key, dotted
from tfx_linear.spec.errors import InputError, did_you_mean, without_secrets
from tfx_linear.spec.keys import Spec
from tfx_linear.spec.section import BROKEN_RULE, Section
from tfx_linear.spec.values import IN_OWN_WORDS

SpecSource = str | os.PathLike[str] | Mapping[str, Any] | Spec

NEEDED_BY_ERROR_TYPE = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list, such as [a, b]",
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "too_short": "at least {min_length} in the list",
    "too_long": "at most {max_length} in the list",
}


def load_spec(source: SpecSource, overrides: Iterable[str] = ()) -> Spec:
    """Relative paths start at the spec's folder, or for a mapping at the working directory."""
    return source if isinstance(source, Spec) else load_document(source, overrides)[0]


def load_document(
    source: SpecSource, overrides: Iterable[str] = (), varied: Mapping[str, Any] | None = None
) -> tuple[Spec, Document]:
    """The spec, and the document that can tell on which line a key stands. `varied` has values by dotted key."""
    if isinstance(source, Spec):
        source = source.model_dump(mode="json", exclude_unset=True)
    if isinstance(source, Mapping):
        document, folder, name = Document("spec", json.loads(json.dumps(source, default=str))), Path.cwd(), "model"
    else:
        document, folder, name = Document.read(path := Path(source)), path.parent, path.stem
    for assignment in overrides:
        document.override(assignment)
    for key, value in (varied or {}).items():
        document.override(f"{key}={json.dumps(value, ensure_ascii=False)}", "--vary")
    return _validate(document, folder, name), document


def load_keys(**values: Any) -> dict[str, Any]:
    """Some of a spec's top-level keys, as a component takes them, checked together as they would be in a file."""
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in Spec.model_fields.items() if (field.alias or name) in values
    }
    # The fields have their descriptions, and the search for this class's source would look at every loaded module.
    part = create_model("Part", __base__=Section, __cls_kwargs__={"use_attribute_docstrings": False}, **fields)
    part.rules = Spec.rules
    # A section that is already an object is checked again, because a stored or copied one has met no rules.
    plain = {key: value.model_dump() if isinstance(value, BaseModel) else value for key, value in values.items()}
    try:
        checked = part.model_validate(_without_blanks(plain, part))
    except ValidationError as error:
        raise InputError(*(f"{dotted(key)}: {text}" for key, text in map(_explain, error.errors()))) from None
    return {field.alias or name: getattr(checked, name) for name, field in part.model_fields.items()}


def key_of(section: type[BaseModel]) -> str:
    return next(key for key, kind in _keys(Spec).items() if kind is section)


def _validate(document: Document, folder: Path, default_name: str) -> Spec:
    values = _without_blanks(document.values, Spec)
    values.setdefault("name", default_name)
    values.setdefault("output", f"runs/{values['name']}")
    faults = []
    try:
        spec = Spec.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        faults = [_explain(details) for details in error.errors()]
    reasons = document.faults + [f"{document.place(key)} {dotted(key)}: {text}" for key, text in faults]
    if reasons:
        raise InputError(*reasons)
    return spec


def _keys(section: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """A section's keys, each with the section that it opens, if any."""
    return {field.alias or name: _section_in(field.annotation) for name, field in section.model_fields.items()}


def _section_in(annotation: Any) -> type[BaseModel] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _without_blanks(values: dict[str, Any], section: type[BaseModel]) -> dict[str, Any]:
    """A known key with no value has its default."""
    keys = _keys(section)
    return {
        name: _without_blanks(value, inner) if (inner := keys.get(name)) and isinstance(value, dict) else value
        for name, value in values.items()
        if value is not None or name not in keys
    }


def _all_keys(section: type[BaseModel] = Spec, prefix: Key = ()) -> list[Key]:
    found = []
    for name, inner in _keys(section).items():
        found += [(*prefix, name), *(_all_keys(inner, (*prefix, name)) if inner else [])]
    return found


def _explain_unknown(key: Key) -> str:
    known = _all_keys()
    elsewhere = [other for other in known if other[-1] == key[-1]]
    if elsewhere:
        return f'is not a key here. Did you mean "{dotted(elsewhere[0])}"?'
    return "is not a key." + did_you_mean(str(key[-1]), [str(other[-1]) for other in known if other[:-1] == key[:-1]])


def _explain(error: ErrorDetails) -> tuple[Key, str]:
    key = tuple(part for part in error["loc"] if part != "[key]")
    kind, context = error["type"], error.get("ctx", {})
    if kind in (BROKEN_RULE, IN_OWN_WORDS):
        return key, error["msg"]
    value = error["input"]
    found = without_secrets(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))
    if kind == "missing":
        return key, "is required"
    if kind == "extra_forbidden":
        return key, _explain_unknown(key)
    if kind == "literal_error":
        return key, f'"{found}" is not a choice.' + did_you_mean(found, context["expected"].split("'")[1::2])
    needed = NEEDED_BY_ERROR_TYPE[kind].format(**context) if kind in NEEDED_BY_ERROR_TYPE else error["msg"]
    return key, f"needs {needed}, found {found[:80]}"
