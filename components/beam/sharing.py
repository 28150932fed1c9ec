"""Letting workers of another user read copies of rows, where the sources let them by their group."""

import os
import stat
from contextlib import suppress

from tfx_linear.spec import OutputBusy
from tfx_linear.store import Output
from tfx_linear.store.readers import Readers


def hand_on_group(output: Output, readers: Readers) -> None:
    """New files in the output folder get the sources' group. Only then are they opened to it."""
    if readers.group is None or readers.withheld_in(output.folder) == readers.withheld(readers.group):
        return
    with suppress(OutputBusy, PermissionError), output.hold():
        # The folder itself comes last, so that an interrupted change is made again.
        for folder, _, _ in output.folder.walk(top_down=False):
            if output.push_path not in (folder, *folder.parents):
                os.chown(folder, -1, readers.group)
                folder.chmod(folder.stat().st_mode | stat.S_ISGID)
