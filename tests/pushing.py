"""Pushes to the tests' S3 server that die on the way. As a script: pushing.py URL MODEL"""

import sys
import time
from pathlib import Path

from relay import Relay

from tfx_linear.spec.urls import Url
from tfx_linear.store.bucket import BucketVersions
from tfx_linear.store.remote import located


class Trap(Relay):
    """It fails from the time that the client has sent `text` so many times. That request still arrives."""

    def __init__(self, url, text, count=1, hangs=False):
        self.text, self.count = text.encode(), count
        super().__init__(url, hangs=hangs)

    limit = property(lambda self: 0 if self.sent.count(self.text) >= self.count else None, lambda *_: None)

    def kill(self, process):
        """While it waits for the answer."""
        while self.limit is None:
            assert getattr(process, "poll", lambda: process.returncode)() is None
            time.sleep(0.01)
        process.kill()


def versions_at(url):
    return BucketVersions(located(Url.of(url)))


def objects(url):
    """The content of each, by its name within the folder."""
    from pyarrow.fs import FileSelector

    folder = versions_at(url).folder
    found = folder.filesystem.get_file_info(FileSelector(folder.key, recursive=True, allow_not_found=True))
    names = [info.path.removeprefix(f"{folder.key}/") for info in found if info.is_file]
    return {name: (folder / name).read_bytes() for name in names}


if __name__ == "__main__":
    versions_at(sys.argv[1]).publish(Path(sys.argv[2]), lambda *_: None)
