"""The examples of BUILD_NOTES.md, so that tests run what a newcomer reads."""

import re
from pathlib import Path


def example(mark):
    notes = (Path(__file__).parents[1] / "BUILD_NOTES.md").read_text()
    [source] = [code for code in re.findall(r"```python\n(.*?)```", notes, re.DOTALL) if mark in code]
    return source
