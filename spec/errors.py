"""Failures that a user can mend. Each has an exit code, and is shown without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

INTERRUPTED = "The run was interrupted."
HIDDEN = "***"
_SECRET = re.compile(r"(?:(?<=://)|(?<=:/))[^\s/:]*:(?!\*\*\*@|\$\{\w+\}@)\S*(?=@)|(?<=password=)[^\s&]+")


class UserError(Exception):
    """One or more reasons, each saying where, what, and the way out.

    A reason that starts with a spec key, as in `data.label: ...`, is shown with that key's file and line.
    """

    exit_code = 2
    status = "error"

    @property
    def reasons(self) -> list[str]:
        return [without_secrets(str(reason)) for reason in self.args]

    def __str__(self) -> str:
        return "\n".join(self.reasons)


class InputError(UserError):
    """A bad spec, or input that cannot be read."""


class InvalidData(UserError):
    """Data that was read, and failed validation."""

    exit_code = 3
    status = "invalid_data"


class FitFailed(UserError):
    """A fit that gave no usable weights, such as one that diverged."""

    exit_code = 4
    status = "rejected"


class WorkerLost(UserError):
    """A worker of the cluster died, or never came."""

    exit_code = 1


class OutputBusy(UserError):
    """Another run holds the output folder."""

    exit_code = 5


class Failure(UserError):
    """Our own fault, or the machine's."""

    exit_code = 1


def as_user_error(error: BaseException) -> UserError:
    """Any failure in words for the user. Runners wrap errors, so the chain of causes is searched."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, UserError):
            return cause
        if isinstance(cause, KeyboardInterrupt):
            return Failure(INTERRUPTED)
        # TensorFlow, Arrow, shutil and SQLite each report this in a type of their own.
        if re.search("No space left on device|disk is full|Disk quota exceeded", str(cause)):
            return Failure("The disk is full. The live model is whole: make room, and run again.")
        cause = cause.__cause__ or cause.__context__
    return Failure(f"{type(error).__name__}: {without_secrets(str(error)).strip().partition(chr(10))[0][:300]}")


def without_secrets(text: str) -> str:
    """For text that may quote a URL, such as one under a wrong key."""
    return _SECRET.sub(HIDDEN, text)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a reason: the nearest valid name, or else the first few."""
    names = list(choices)
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    if nearest:
        return f' Did you mean "{by_folded[nearest[0]]}"?'
    return f" Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}." if names else ""
