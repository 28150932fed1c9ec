"""gzip, bz2, xz, zstd and zip, known by their first bytes."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.names import listed
from tfx_linear.data.sources.file_names import holds_no_rows
from tfx_linear.spec.errors import InputError

FAULTS = (EOFError, OSError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

# What each kind is called, how it starts, and how it is opened.
_KINDS: dict[str, tuple[bytes, Callable[[IO[bytes], str], Any]]] = {
    "a gzip file": (rb"\x1f\x8b", lambda raw, _: gzip.GzipFile(fileobj=raw)),
    "a bz2 file": (rb"BZh\d(1AY|\x17rE)", lambda raw, _: bz2.BZ2File(raw)),
    "an xz file": (rb"\xfd7zXZ", lambda raw, _: lzma.LZMAFile(raw)),  # noqa: SIM115
    "a zstd file": (rb"\x28\xb5\x2f\xfd|[P-_]\x2aM\x18", lambda raw, _: pa.CompressedInputStream(raw, "zstd")),
    "an Excel workbook or a zip archive": (rb"PK(\x03\x04|\x05\x06)", lambda raw, name: _only_member(raw, name)),
}


def compression_of(start: bytes) -> str | None:
    return next((kind for kind, (signature, _) in _KINDS.items() if re.match(signature, start)), None)


def inflating(raw: IO[bytes], kind: str, name: str) -> IO[bytes]:
    return _KINDS[kind][1](raw, name)


def refuse_inflation(name: str, inflated: int, size: int) -> None:
    if inflated > max(limits.INFLATION_FREE_BYTES, limits.INFLATION * size):
        raise InputError(
            f"{name} inflates to more than {limits.INFLATION} times its size, which is the limit."
            " If it is a real table, save it without compression."
        )


def _only_member(raw: IO[bytes], name: str) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(raw)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError(f"{name} is an Excel workbook or another office document. Save the sheet as CSV.")
        members = [
            one
            for one in archive.infolist()
            if not one.is_dir() and not holds_no_rows(PurePosixPath(one.filename).name)
        ]
        if len(members) != 1:
            found = listed(one.filename for one in members) or "no table"
            raise InputError(f"{name} holds {found}. A zip archive is read if it holds one table: unpack this one.")
        refuse_inflation(name, members[0].file_size, members[0].compress_size)
        return archive.open(members[0])
    except RuntimeError:
        raise InputError(f"{name} has a password, or a rare kind of compression. Unpack it first.") from None
