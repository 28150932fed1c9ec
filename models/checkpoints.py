"""A solver's state on disk: written by one rename, and read only if it is whole and of the same problem."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfx_linear.models.codec import decode, encode

_DIGEST_BYTES = 32


class Checkpoints:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._fingerprint = fingerprint.encode()
        self._latest, self._previous, self._partial = (
            folder / f"{name}.checkpoint" for name in ("latest", "previous", "partial")
        )

    def load(self) -> dict[str, Any] | None:
        for path in (self._latest, self._previous):
            data = path.read_bytes() if path.exists() else b""
            digest, body = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
            if digest == self._digest(body):
                return decode(body)
            # Else the next save would keep this one as the fallback.
            path.unlink(missing_ok=True)
        return None

    def save(self, state: dict[str, Any]) -> None:
        body = encode(state)
        self._partial.parent.mkdir(parents=True, exist_ok=True)
        with self._partial.open("wb") as file:
            file.write(self._digest(body) + body)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            self._latest.replace(self._previous)
        self._partial.replace(self._latest)

    def clear(self) -> None:
        for path in (self._previous, self._latest, self._partial):
            path.unlink(missing_ok=True)

    def _digest(self, body: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + body).digest()
