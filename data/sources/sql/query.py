"""A query is run once, and its rows are kept on disk, so that all steps of a run see the same."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pyarrow as pa

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import header_of, notices_of_nested
from tfx_linear.data.hashing import hash_name, mix
from tfx_linear.data.sources.source import QUERY, Source
from tfx_linear.data.sources.sql.answer import Answer
from tfx_linear.data.sources.sql.watchdog import Watchdog
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import SqlSpec
from tfx_linear.spec.urls import UrlParts
from tfx_linear.store.cache import writing

DATABASES = {"postgresql": "postgresql", "postgres": "postgresql", "sqlite": "sqlite"}
CONNECT_SECONDS = 30
_FINAL_SEMICOLON = re.compile(r";(?:[\s;]|--[^\n']*+)*+$")
_LOST = re.compile("server closed|terminating connection|could not (receive|send) data|no connection to|SSL [Sc]")
_DRIVERS_WORDS = re.compile(r"^.*?(ERROR|FATAL):\s+|^([A-Z_]+: )?(\[\w+\] )?(Failed to [\w ]+: )?|\. SQLSTATE.*")


@dataclass(frozen=True)
class QueryRows(Source[Path]):
    header: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    def table(self) -> RawTable:
        return RawTable(list(self.header), self._batches(), notices=self.notices)

    def _batches(self) -> Iterator[RawBatch]:
        start = 1
        with pa.OSFile(bytes(self.path)) as file:
            while file.tell() < file.size():
                (batch,) = pa.ipc.open_stream(file)
                yield RawBatch(batch.columns, np.arange(start, start + len(batch)))
                start += len(batch)


def run_query(sql: SqlSpec, path: Path) -> QueryRows:
    """`path` comes to be only when the last row has."""
    try:
        url = sql.url.revealed()
    except InputError as error:
        raise InputError(f"data.sql.url: {error}") from None
    database, watch = _database(url), Watchdog(CONNECT_SECONDS)
    where = url.hidden()._replace(options={})
    fault = f"data.sql.url: cannot connect to {where}: {{}}\n  Check the address, the user and the password."
    silence = f"data.sql.url: {where} takes connections, and does not answer. Check the server, and run again."

    def keep(answer: Answer) -> QueryRows:
        with writing(path) as partial, pa.OSFile(bytes(partial), "wb") as file:
            return _write(answer, file, path, lambda: watch.allow(sql.timeout))

    def ask() -> QueryRows:
        nonlocal fault, silence
        with database.connect(url) as connection:
            fault = "data.sql.query: {}\n  It must be one SELECT, and runs read-only. None of its rows were used."
            silence = (
                f"data.sql.timeout: {where} sent no rows for {sql.timeout:g} seconds. None of its rows were used."
                "\n  Run again, or raise this key if the query needs longer."
            )
            watch.allow(sql.timeout)
            with connection.cursor() as cursor:
                return database.read(cursor, _FINAL_SEMICOLON.sub("", sql.query), keep)

    try:
        return watch.result_of(ask)
    except TimeoutError:
        raise InputError(silence) from None
    except (OSError, pa.ArrowException, database.dbapi.Error) as error:
        if getattr(error, "errno", None):  # Of the local disk.
            raise
        cause = _DRIVERS_WORDS.sub("", url.scrub(str(error)).strip().partition("\n")[0])[:300]
        if fault.startswith("data.sql.query") and _LOST.search(cause):
            fault = f"data.sql.url: the connection to {where} was lost: {{}}\n  None of the rows were used. Run again."
        raise InputError(fault.replace("{}", cause)) from None


def _database(url: UrlParts) -> ModuleType:
    if url.scheme not in DATABASES:
        raise InputError("data.sql.url: needs postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE")
    try:
        return import_module(f"{__package__}.{DATABASES[url.scheme]}")
    except ModuleNotFoundError:
        raise InputError("data.sql: needs the drivers of the extra `sql`: pip install 'tfx-linear[sql]'") from None


def _write(answer: Answer, file: pa.NativeFile, path: Path, on_batch: Callable[[], None]) -> QueryRows:
    """The version is a sum of the rows' hashes, so their order does not count."""
    header = header_of(answer.names, QUERY)
    rows, total, numeric = 0, 0, set()
    for columns in answer.batches:
        named = dict(zip(header, columns, strict=True))
        hashes = mix(sum(mix(values.hashes() * hash_name(name)) for name, values in named.items()))  # type: ignore[arg-type]
        rows, total = rows + len(hashes), (total + int(hashes.sum())) % 2**64
        numeric |= {name for name, values in named.items() if values.has_numbers}
        batch = pa.record_batch({name: values.cells() for name, values in named.items()})
        with pa.ipc.new_stream(file, batch.schema) as stream:  # One each, since a column's type may vary.
            stream.write_batch(batch)
        on_batch()
    if not rows:
        raise InputError("data.sql.query: gives no rows.")
    return QueryRows(
        path,
        QUERY,
        version=json.dumps([header, rows, total]),
        text_columns=tuple(name for name in header if name not in numeric),
        header=tuple(header),
        notices=notices_of_nested(answer.nested),
    )
