"""Folders on the tests' S3 server."""

import os
import uuid

import pytest

from tfx_linear.spec.urls import Url
from tfx_linear.store.remote import located


def new_folder():
    """The URL of an empty folder, with its keys."""
    if not (address := os.environ.get("TFX_LINEAR_TEST_S3")):
        pytest.skip("needs `scripts/test --services`")
    return within(address, uuid.uuid4().hex)


def within(url, name):
    start, _, options = url.rpartition("?")
    return f"{start}/{name}?{options}"


def put(url, name, content):
    path = located(Url.of(url)) / name
    with path.filesystem.open_output_stream(path.key, compression=None) as file:
        file.write(content.encode() if isinstance(content, str) else content)
