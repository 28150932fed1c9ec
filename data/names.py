"""Column names, matched whatever their letter case, spacing or Unicode composition."""

import unicodedata
from collections import Counter
from collections.abc import Iterable


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.replace("\ufeff", "").replace("\u200b", "").split()))


def fold(name: str) -> str:
    return tidy(name).casefold()


def shorten(text: object, most: int) -> str:
    """On one line, and without control characters."""
    shown = "".join(one if one.isprintable() else " " for one in str(text)[: most + 1])
    return f"{shown[: most - 3]}..." if len(shown) > most else shown


def quoted(text: object) -> str:
    return f'"{shorten(text, 60)}"'


def listed(texts: Iterable[object], most: int = 6) -> str:
    every = list(texts)
    return ", ".join(map(quoted, every[:most])) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Names:
    """Finds a name's spelling among these. Names that differ only in case, such as x and X, match exactly."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {tidy(name): name for name in names}
        uses = Counter(map(fold, self._exact))
        self._folded = {fold(name): name for name in self._exact.values() if uses[fold(name)] == 1}

    def find(self, name: str) -> str | None:
        return self._exact.get(tidy(name), self._folded.get(fold(name)))

    def positions(self, header: list[str]) -> dict[str, int]:
        """Where in a file's header each of these names stands, if it does."""
        found = {name: index for index, written in enumerate(header) if (name := self.find(written)) is not None}
        return found | {self._exact[written]: index for index, written in enumerate(header) if written in self._exact}
