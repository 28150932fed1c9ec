"""`tfx-linear init`: write a first spec for a bundled data set, a file, a bucket or a query."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from tfx_linear.data import limits
from tfx_linear.data.ingest.ingestion import scan_files
from tfx_linear.data.names import Names, quoted
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.proposal import Proposal, propose_exposure, propose_model
from tfx_linear.data.sources.file_names import unpacked
from tfx_linear.data.sources.files import USUAL_LABELS
from tfx_linear.spec.errors import HIDDEN, InputError, did_you_mean
from tfx_linear.spec.keys import DataSpec
from tfx_linear.spec.load import load_keys
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.spec.urls import SQLITE, Url, UrlParts, expanded
from tfx_linear.spec.values import DATABASE_SCHEMES
from tfx_linear.store.cache import Cache
from tfx_linear.store.modes import private_folder

LABEL_NAMES = ("label", "target", "class", "y", "outcome")
KEYWORDS = ("null", "true", "false", "yes", "no", "on", "off")

TEMPLATE = """\
# Try it with `tfx-linear check`, then `tfx-linear run`.
data:
  {source}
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


def write_spec(
    source: str, label: str | None, folder: Path, query: str | None = None, note: Callable[[str], None] = lambda _: None
) -> Path:
    """`source` is a bundled data set's name, a path or a URL. Returns the new `<name>.yaml` in `folder`."""
    data = _data_of(source, query)
    stem, lines = _described(data, folder)
    path = folder / f"{stem}.yaml"
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is. Move it away to start afresh.")
    with private_folder() as scratch:
        catalog = scan_files(data, Cache(scratch), [], {})
        name, label_note = _label(catalog, label or USUAL_LABELS.get(data.dataset or ""))
        model = propose_model(catalog, name)
    text = TEMPLATE.format(
        source=lines,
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
    if not (label or data.dataset):
        note(f"the label {quoted(name)} is a guess, and gives a {model.value} model. For another column, pass --label")
    return path


def _data_of(source: str, query: str | None) -> DataSpec:
    if query is not None:
        return load_keys(data={"sql": {"url": source, "query": query}})["data"]
    if UrlParts.of(expanded(source)).scheme in DATABASE_SCHEMES:
        raise InputError('A database needs --query, as in --query "select * from churn".')
    is_bundled = source in USUAL_LABELS and not Path(source).is_file()
    return load_keys(data={"dataset" if is_bundled else "path": source})["data"]


def _described(data: DataSpec, folder: Path) -> tuple[str, str]:
    """A name for the spec, and its lines for the source."""
    if sql := data.sql:
        table = re.search(r"(?i)\bfrom\s+(?:\w+\.)*(\w+)", sql.query)
        url = _scalar(SQLITE + _seen_from(folder, sql.url.file)) if sql.url.file else _with_variables(sql.url)
        return table[1] if table else "model", f"sql:\n    url: {url}\n    query: {_scalar(sql.query)}"
    if isinstance(data.path, Url):
        return _name_of(Path("/", data.path.revealed().place)), f"path: {_with_variables(data.path)}"
    if data.path:
        return _name_of(data.path), f"path: {_scalar(_seen_from(folder, data.path))}"
    return str(data.dataset), f"dataset: {data.dataset}"


def _with_variables(url: Url) -> str:
    """In place of the secrets that were typed, since a spec is shared."""
    if HIDDEN not in url.text:
        return _scalar(url.text)
    names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] if url.text.startswith("s3") else ["PGPASSWORD"]
    text = url.text.replace(f"//{HIDDEN}:", f"//${{{names[0]}}}:").replace(HIDDEN, f"${{{names[-1]}}}")
    return f"{_scalar(text)}  # the secrets are taken from the environment"


def _name_of(location: Path) -> str:
    named = next(part for part in (location, *location.parents) if part.exists() or not re.search(r"[*?\[]", part.name))
    return Path(unpacked(named.name)).stem or "model"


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
