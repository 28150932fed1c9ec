"""URLs of databases and object stores. Their secrets stay in this process's memory, or in the environment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from tfx_linear.spec.errors import HIDDEN, InputError

SQLITE = "sqlite:///"
SCHEME = re.compile(r"([A-Za-z][\w+.-]+)://")
VARIABLE = re.compile(r"\$\{(\w+)\}")
# A password may hold any sign, as AWS's keys do, so it ends at the last @. A ? without a name= is a glob's.
_PARTS = re.compile(r"(?:([\w+.-]+)://)?(?:([^/:]*):(.*)@)?(.*)", re.DOTALL)
_OPTIONS = re.compile(r"\?(?=\w+=)")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|sig|credential", re.IGNORECASE)

_typed: dict[str, str] = {}  # What was typed, by the text that stands for it.


class UrlParts(NamedTuple):
    """As they were written."""

    scheme: str
    user: str
    password: str | None
    place: str  # The host or bucket, and the path.
    options: dict[str, str]

    @classmethod
    def of(cls, text: str) -> "UrlParts":
        start, *query = _OPTIONS.split(text, maxsplit=1)
        scheme, user, password, place = _PARTS.fullmatch(start).groups()  # type: ignore[union-attr]
        options = dict(option.partition("=")[::2] for part in query for option in part.split("&"))
        return cls((scheme or "").lower(), user or "", password, place, options)

    def __str__(self) -> str:
        login = "" if self.password is None else f"{self.user}:{self.password}@"
        query = "&".join(f"{name}={value}" for name, value in self.options.items())
        return f"{self.scheme}{'://' * bool(self.scheme)}{login}{self.place}{'?' * bool(query)}{query}"

    def __repr__(self) -> str:
        return str(self.hidden())

    def hidden(self) -> "UrlParts":
        """The user of an object store is one half of a key."""
        return self._replace(
            user=self.user if self.scheme.startswith("postgres") else _hide(self.user),
            password=self.password and _hide(self.password),
            options={key: _hide(value) if _SECRET_OPTION.search(key) else value for key, value in self.options.items()},
        )

    def escaped(self) -> "UrlParts":
        """As a library takes them, whether or not the user wrote @ as %40."""
        return self._replace(user=_escape(self.user), password=self.password and _escape(self.password))

    def scrub(self, message: str) -> str:
        """A library's message, without the secrets that it may quote."""
        shown = self.hidden()
        pairs = zip(*([one.user, one.password, *one.options.values()] for one in (self, shown)), strict=True)
        for secret in (value for value, stand_in in pairs if value and value != stand_in):
            for form in {secret, unquote(secret), _escape(secret)}:
                message = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", HIDDEN, message)
        return message


@dataclass(frozen=True)
class Url:
    """It can be stored, pickled and printed: `text` has *** for a typed secret, and each ${VARIABLE} as it is."""

    text: str

    @classmethod
    def of(cls, typed: str) -> "Url":
        parts = UrlParts.of(typed)
        if parts == parts.hidden():
            return cls(typed)
        _typed[text := str(parts.hidden())] = typed
        return cls(text)

    def __str__(self) -> str:
        return self.text

    @property
    def file(self) -> Path | None:
        """Of an SQLite database."""
        return Path(self.text.removeprefix(SQLITE)) if self.text.startswith(SQLITE) else None

    def revealed(self) -> UrlParts:
        if HIDDEN in self.text and self.text not in _typed:
            raise InputError(
                f"{self} has a secret that was typed in another process, and secrets are not stored."
                " Give it as ${VARIABLE}, and set that in the environment of every step."
            )
        typed = _typed.get(self.text, self.text)
        if unset := unset_variables(typed):
            raise InputError(f"{self} needs the environment variable {unset[0]}, which is not set.")
        return UrlParts.of(expanded(typed))


def unset_variables(text: str) -> list[str]:
    return [name for name in VARIABLE.findall(text) if not os.environ.get(name)]


def expanded(text: str) -> str:
    """A variable that is not set stays as it is."""
    return VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], text)


def typed_urls() -> list[str]:
    """With their secrets, for a process of ours that takes them through a pipe and calls `Url.of`."""
    return list(_typed.values())


def _hide(value: str) -> str:
    return value if not value or VARIABLE.fullmatch(value) else HIDDEN


def _escape(value: str) -> str:
    return quote(unquote(value, errors="surrogateescape"), safe="", errors="surrogateescape")
