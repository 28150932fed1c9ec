"""A file's bytes, inflated, and its text as UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from tfx_linear.data.formats.compression import FAULTS, compression_of, inflating, refuse_inflation
from tfx_linear.data.formats.table import Span
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.spec.errors import InputError

CHUNK_BYTES = 1 << 20
SIGNATURE_BYTES = 8
ENCODING_ADVICE = "Set data.csv.encoding to the file's encoding, such as windows-1252, gbk or utf-16."


@contextmanager
def open_bytes(path: Path, name: str, span: Span | None = None) -> Iterator[Callable[[int], bytes]]:
    """Gives a function that reads up to so many bytes."""
    with naming_os_errors(name), path.open("rb") as raw:
        if span:
            raw.seek(span.start)
            yield lambda size: raw.read(min(size, span.stop - raw.tell()))
            return
        if not (kind := compression_of(raw.peek(SIGNATURE_BYTES))):
            yield raw.read
            return
        with _naming_damage(name, kind):
            stream, inflated = inflating(raw, kind, name), 0

        def read(size: int) -> bytes:
            nonlocal inflated
            with _naming_damage(name, kind):
                chunk = stream.read(size)
            inflated += len(chunk)
            refuse_inflation(name, inflated, raw.tell())
            return chunk

        yield read


def open_seekable(source: Source) -> pa.NativeFile:
    """For a format that is not read from start to end. If it is compressed as a whole, it is inflated in memory."""
    with source.path.open("rb") as raw:
        if not compression_of(raw.read(SIGNATURE_BYTES)):
            return pa.OSFile(bytes(source.path))
    with open_bytes(source.path, source.name) as read:
        return pa.BufferReader(b"".join(iter(lambda: read(CHUNK_BYTES), b"")))


@contextmanager
def _naming_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except FAULTS:
        raise InputError(f"{name} is {kind} that is cut off or damaged. Copy it again.") from None


def read_text(source: Source, encoding: str, span: Span | None = None) -> Iterator[bytes]:
    """Chunks of UTF-8 without a byte-order mark."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_bytes(source.path, source.name, span) as read:
        chunks, more = 0, True
        while more:
            more = bool(raw := read(CHUNK_BYTES))
            try:
                text = decoder.decode(raw, final=not more)
                chunk = (text if chunks or (span and span.start) else text.removeprefix("\ufeff")).encode()
            except UnicodeError as error:
                raise _undecodable(source, encoding, _line_after(source, span, chunks), error) from None
            if b"\0" in chunk:
                line = _line_after(source, span, chunks) + count_lines(chunk[: chunk.index(b"\0")])
                raise InputError(
                    f"{source.name}:{line} has a zero byte: it is damaged, or not {encoding}.\n  {ENCODING_ADVICE}"
                )
            chunks += 1
            yield chunk


def count_lines(text: bytes) -> int:
    """Line ends of any kind."""
    feeds = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # Several times as fast as bytes.count.
    return feeds + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else feeds


def _line_after(source: Source, span: Span | None, chunks: int) -> int:
    with open_bytes(source.path, source.name, span) as read:
        lines, last = span.first_line if span else 1, b""
        for chunk in map(read, [CHUNK_BYTES] * chunks + [1]):  # A byte more, since a CRLF may be cut in two.
            lines, last = lines + count_lines(last) - (last.endswith(b"\r") and chunk.startswith(b"\n")), chunk
        return lines


def _undecodable(source: Source, encoding: str, line: int, error: UnicodeError) -> InputError:
    if isinstance(error, UnicodeDecodeError):
        line += count_lines(error.object[: error.start])
    return InputError(f"{source.name}:{line} has bytes that are not {encoding} text.\n  {ENCODING_ADVICE}")
