"""`tfx-linear init`: write a first spec for a bundled data set or a file."""

import json
import os
import re
from pathlib import Path

from tfx_linear.data import limits
from tfx_linear.data.ingest.ingestion import scan_files
from tfx_linear.data.names import Names, quoted
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.proposal import Proposal, propose_exposure, propose_model
from tfx_linear.data.sources.files import USUAL_LABELS
from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.keys import DataSpec
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.store.cache import Cache
from tfx_linear.store.modes import private_folder

LABEL_NAMES = ("label", "target", "class", "y", "outcome")
KEYWORDS = ("null", "true", "false", "yes", "no", "on", "off")

TEMPLATE = """\
# Try it with `tfx-linear check`, then `tfx-linear run`.
data:
  {key}: {source}
  label: {label}  # {label_note}
{exposure}  # split: {{test: 0.2}}  # also by: COLUMN, or time: COLUMN
{features}model:
  type: {model_type}  # {model_note}
  # l2: auto  # or a number
"""
FEATURES_OF_TABLE = """\
features:
  curves: auto  # a smooth effect for each column, where the rows show one; none keeps straight lines
  pairs: auto  # smooth effects of two columns together, where they help
  # ignore: []  # columns that are not known when a prediction is needed
"""


def write_spec(source: str, label: str | None, folder: Path) -> Path:
    """`source` is a bundled data set's name, or a file, folder or glob. Returns the new `<name>.yaml` in `folder`."""
    is_bundled = source in USUAL_LABELS and not Path(source).is_file()
    location = Path(os.path.expanduser(source)).resolve()
    path = folder / f"{source if is_bundled else _name_of(location)}.yaml"
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is. Move it away to start afresh.")
    data = DataSpec.model_validate({"dataset": source} if is_bundled else {"path": location})
    with private_folder() as scratch:
        catalog = scan_files(data, Cache(scratch), [], {})
        name, label_note = _label(catalog, label or (USUAL_LABELS[source] if is_bundled else None))
        model = propose_model(catalog, name)
    text = TEMPLATE.format(
        key="dataset" if is_bundled else "path",
        source=source if is_bundled else _scalar(_seen_from(folder, location)),
        label=_scalar(name),
        label_note=label_note,
        exposure=_exposure_line(propose_exposure(catalog, name)) if MODEL_TYPES[model.value].takes_exposure else "",
        features="" if catalog.image_shape or len(catalog.evidence) > limits.SEARCHED_NUMBERS else FEATURES_OF_TABLE,
        model_type=model.value,
        model_note=model.reason,
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return path


def _name_of(location: Path) -> str:
    named = next(part for part in (location, *location.parents) if part.exists() or not re.search(r"[*?\[]", part.name))
    return Path(re.sub(r"(?i)\.gz$", "", named.name)).stem or "model"


def _seen_from(folder: Path, location: Path) -> str:
    root = folder.resolve()
    text = str(location.relative_to(root)) if location.is_relative_to(root) else None
    return text if text and not text.startswith("~") else str(location)


def _label(catalog: Catalog, wanted: str | None) -> tuple[str, str]:
    """The label's column, and a comment on it."""
    names, first = Names(catalog.evidence), catalog.files[0]
    hint = catalog.header_hint(wanted or LABEL_NAMES[0])
    if wanted is not None:
        if found := names.find(wanted):
            return found, "the column to predict"
        raise InputError(
            f"{first.name} has no column {quoted(wanted)}.{hint or did_you_mean(wanted, catalog.evidence)}"
        )
    if found := next(filter(None, map(names.find, LABEL_NAMES)), None):
        return found, "the column to predict, guessed from its name"
    if hint:
        raise InputError(f"{first.name} has no column that looks like a label. Name it with --label.{hint}")
    return list(catalog.evidence)[-1], "the column to predict: a guess, since it is the last one"


def _exposure_line(exposure: Proposal | None) -> str:
    if not exposure:
        return "  # exposure: COLUMN  # if the label is a total over a time or volume that differs by row\n"
    return f"  {'' if exposure.is_sure else '# '}exposure: {_scalar(exposure.value)}  # {exposure.reason}\n"


def _scalar(text: str) -> str:
    """Text as YAML, in quotes unless it is plainly safe without."""
    if re.fullmatch(r"[A-Za-z/][\w./-]*", text, re.ASCII) and text.lower() not in KEYWORDS:
        return text
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in json.dumps(text, ensure_ascii=False))
