"""A page as a notebook shows it."""

import html
from pathlib import Path


def framed(page: str | Path | None) -> str | None:
    """In a frame of its own, so that the page's style and the notebook's stay apart."""
    if not (page and Path(page).is_file()):
        return None
    text, size = html.escape(Path(page).read_text(encoding="utf-8")), "width: 100%; height: 800px; border: 0"
    return f'<iframe title="Report" sandbox style="{size}" srcdoc="{text}"></iframe>'
