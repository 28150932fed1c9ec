"""What the caller hands to the run's process, and where a frame lies while the run reads it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data.sources.frames import FRAME
from tfx_linear.spec import Spec, SpecSource
from tfx_linear.spec.document import Document
from tfx_linear.spec.load import load_document
from tfx_linear.spec.urls import typed_urls
from tfx_linear.store import Output


@dataclass(frozen=True)
class RunRequest:
    spec: Spec
    document: Document
    table: pa.Table | None
    orchestrator: str
    force: bool
    accept_data: bool
    push: bool
    urls: list[str] = field(default_factory=typed_urls, repr=False)  # The spec's own have no secrets.


def spec_for(source: SpecSource, settings: Mapping[str, Any], has_frame: bool) -> tuple[Spec, Document]:
    overrides = [f"{key}={json.dumps(value, ensure_ascii=False, default=str)}" for key, value in settings.items()]
    spec, document = load_document(source, [*overrides, *in_place_of_files(Path(FRAME))] if has_frame else overrides)
    if has_frame:  # Its place depends on the spec's output.
        spec = spec.model_copy(update={"data": spec.data.model_copy(update={"path": Output.of(spec).frame})})
    return spec, document


def in_place_of_files(path: Path) -> list[str]:
    """The overrides by which a frame's file stands in for the spec's own source."""
    return ["data.dataset=", "data.sql=", f"data.path={json.dumps(str(path), ensure_ascii=False)}"]


@contextmanager
def frame_as_file(table: pa.Table, path: Path) -> Iterator[None]:
    """Only its owner may read the file, and so only its owner may read what is made of its rows."""
    try:
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            pq.write_table(table, file, compression="none", write_statistics=False, use_dictionary=False)
        yield
    finally:
        path.unlink(missing_ok=True)
