"""What `run` returns."""

from typing import Any

from tfx_linear.pipeline.notebook import framed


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
        return framed(self.get("report"))
