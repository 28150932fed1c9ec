"""A digest of everything that a run's outcome depends on, apart from the live model."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tfx_linear.spec import InputError, Spec

PACKAGES = ("pipeline", "components", "checks", "serving", "features", "data", "models", "store", "spec")


def fingerprint(spec: Spec, file_digests: Iterable[str]) -> str:
    """The user's inputs, then a dash, then the program."""
    # Files count by content, so that moving the project is no change. Nor is a key that a later version adds.
    places: dict[str, Any] = {"output": True, "validation": True, "push": True, "data": {"path", "test_path", "sql"}}
    settings = spec.model_dump(mode="json", exclude=places, exclude_defaults=True)
    settings |= {"push": {"refit": True}} if spec.push.refit else {}
    parts = [settings, list(file_digests), bool(spec.data.test_path), _schema_digest(spec)]
    return f"{hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()}-{product_digest()}"


@cache
def product_digest() -> str:
    """Covers the source too, because a checkout changes between two version numbers."""
    digest = hashlib.sha256(version("tfx-linear").encode())
    for name in PACKAGES:
        package = find_spec(f"tfx_linear.{name}")
        assert package and package.origin
        for path in sorted(Path(package.origin).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _schema_digest(spec: Spec) -> str | None:
    path = spec.validation.schema_file
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() if path else None
    except OSError as error:
        raise InputError(f"validate.schema: cannot read {path}: {error.strerror}") from None
