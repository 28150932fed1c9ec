"""Cuts text into blocks of whole rows, and checks their quotes.

Arrow's parser accepts any quoting: one stray quote makes it swallow the rows up to the next. So a block's quotes are
held to the grammar here first.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.formats.streams import count_lines
from tfx_linear.spec.errors import InputError

BLOCK_BYTES = 12_000_000
WIDE_BLOCK_BYTES = 32_000_000  # Work is done per column and block, so a wide table wants large blocks.
BLOCK_CELLS = 8_000_000
QUOTE_ADVICE = "Mend the cell, or set data.csv.quote to none if quotes are ordinary text."


class StrayQuote(InputError):
    """A cell that opens with a quote, and does not end with one."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None
    aligned: bool = False  # Columns are separated by runs of spaces, which become `delimiter`.


@dataclass(frozen=True)
class TextBlock:
    text: bytes
    first_line: int
    lines: int
    end: int = 0  # The bytes of all chunks up to here, unless the columns are aligned.


def read_blocks(
    chunks: Iterable[bytes], name: str, dialect: Dialect, first_line: int, width: int
) -> Iterator[TextBlock]:
    quoting = _Quoting(dialect) if dialect.quote else None
    rest, line, taken = b"", first_line, 0
    for text, lines in whole_lines(chunks, name, first_line, width):
        taken += len(text)
        if dialect.aligned:
            text = _separate_aligned(text, dialect)
        text, lines, rest = rest + text, lines + count_lines(rest), b""
        if quoting and quoting.quote in text:
            text, rest = quoting.whole_rows(text)
            lines -= count_lines(rest)
            if rest and not quoting.may_go_on(rest):
                raise StrayQuote(f"{name}:{line + lines} has a quote that does not enclose a cell.\n  {QUOTE_ADVICE}")
        if text and not text.isspace():
            yield TextBlock(text, line, lines, taken - len(rest))
        line += lines
        if len(rest) > limits.ROW_BYTES:
            break
    if rest:
        raise StrayQuote(f"{name}:{line} has a quote that is never closed. The file may be cut off.\n  {QUOTE_ADVICE}")


def whole_lines(chunks: Iterable[bytes], name: str, line: int, width: int) -> Iterator[tuple[bytes, int]]:
    """Texts that end with a line end, each with its number of lines."""
    size = min(max(BLOCK_BYTES, width * 24_000), WIDE_BLOCK_BYTES)
    held: list[bytes] = []
    held_bytes = held_lines = 0
    unfinished = b""
    for chunk in chunks:
        text = unfinished + chunk
        # A final CR may be the first half of a CRLF.
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        text, unfinished = text[:end], text[end:]
        if len(unfinished) > limits.ROW_BYTES:
            raise InputError(f"{name}:{line} is a row of more than {limits.ROW_BYTES:,} bytes, which is the limit.")
        for piece, lines in _pieces(text, max(1, BLOCK_CELLS // width)):
            held.append(piece)
            held_bytes, held_lines, line = held_bytes + len(piece), held_lines + lines, line + lines
            if held_bytes >= size or held_lines * width >= BLOCK_CELLS:
                yield b"".join(held), held_lines
                held, held_bytes, held_lines = [], 0, 0
    last = [unfinished, b"\n"] if unfinished else []
    yield b"".join(held + last), held_lines + bool(unfinished)


def _pieces(text: bytes, most_lines: int) -> Iterator[tuple[bytes, int]]:
    """An empty line becomes a whole row of cells, so lines must be bounded as well as bytes."""
    lines = count_lines(text)
    line_end = re.compile(rb"\r\n?|\n").search(text, len(text) // 2) if lines > most_lines else None
    if line_end and line_end.end() < len(text):
        yield from _pieces(text[: line_end.end()], most_lines)
        yield from _pieces(text[line_end.end() :], most_lines)
    else:
        yield text, lines


def _literal(character: str) -> str:
    return f"\\x{ord(character):02x}"


def _replace(text: bytes, pattern: str, replacement: str) -> bytes:
    return pc.replace_substring_regex(pa.scalar(text, pa.large_binary()), pattern, replacement).as_py()


def _separate_aligned(text: bytes, dialect: Dialect) -> bytes:
    """Every cell gets a delimiter after it, the last one too."""
    quote = _literal(dialect.quote) if dialect.quote else None
    enclosed = rf"(?:{quote}[^{quote}\r\n]*{quote})+|" if quote else ""
    return _replace(text, rf"[ \t]*({enclosed}[^ \t\r\n]+)[ \t]*", rf"\1{dialect.delimiter}")


class _Quoting:
    def __init__(self, dialect: Dialect) -> None:
        assert dialect.quote
        self.quote = dialect.quote.encode()
        quote, separator = _literal(dialect.quote), _literal(dialect.delimiter)
        pad = "" if dialect.delimiter == " " else " *"
        ends = rf"{separator}\r\n"
        opened = rf"{quote}[^{quote}]*(?:{quote}{quote}[^{quote}]*)*"
        bare = rf"{pad}(?:[^ {quote}{ends}][^{ends}]*)?"
        tight, padded = rf"(?:{opened}{quote}{pad}|{bare})", rf"(?:{pad}{opened}{quote}{pad}|{bare})"
        self._tight_rows, self._padded_rows = (rf"\A(?:{cell}[{ends}])*\z" for cell in (tight, padded))
        self._padding = rf"{pad}({opened}{quote}{pad}[{ends}])|({bare}[{ends}])"
        # Python's engine backtracks, and is told not to.
        self._rows = re.compile(rf"(?:(?:{padded}{separator})*+{padded}[\r\n])*+".encode())
        self._open_row = rf"\A(?:{padded}{separator})*{pad}{opened}\z"

    def whole_rows(self, text: bytes) -> tuple[bytes, bytes]:
        """The well-quoted rows at the start of the text, and what follows them."""
        if _matches(text, self._tight_rows):
            return text, b""
        end = len(text) if _matches(text, self._padded_rows) else self._end_of_rows(text)
        rows = text[:end]
        # To Arrow, a quote after a space is ordinary text.
        return rows if _matches(rows, self._tight_rows) else _replace(rows, self._padding, r"\1\2"), text[end:]

    def may_go_on(self, rest: bytes) -> bool:
        return _matches(rest, self._open_row)

    def _end_of_rows(self, text: bytes) -> int:
        match = self._rows.match(text)
        return match.end() if match else 0


def _matches(text: bytes, pattern: str) -> bool:
    return pc.match_substring_regex(pa.scalar(text, pa.large_binary()), pattern).as_py()
