"""What `run` returns."""

import html
from pathlib import Path
from typing import Any


class RunResult(dict[str, Any]):
    """The fields of `run --json`, as keys and as attributes. A notebook shows it as the report."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"a result has no {name!r}, but {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def _repr_html_(self) -> str | None:
        """In a frame of its own, so that the page's style and the notebook's stay apart."""
        try:
            page = Path(self["report"]).read_text(encoding="utf-8")
        except (KeyError, TypeError, OSError):
            return None
        size = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="Report" sandbox style="{size}" srcdoc="{html.escape(page)}"></iframe>'
