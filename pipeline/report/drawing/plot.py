"""A plot, as SVG paths. Its names are HTML around the drawing, where they wrap and take the browser's fonts."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tfx_linear.pipeline.report.drawing.axes import BARS_HEIGHT, Axis

PALETTE = ["#2a66a8", "#dd7a26", "#2e9470", "#9161b8", "#c8464f", "#3aa6bd", "#8c6d46", "#d473ad", "#8f9a27", "#566070"]
BLUE, ORANGE, RED = PALETTE[0], PALETTE[1], PALETTE[4]
INK, GREY = "#1d2530", "#8b95a3"

WIDTH, HEIGHT, FOOT = 420, 250, 22
_DOTS_PER_PATH = 100  # Dots of one path do not darken each other, and a crowd should look dense.


@dataclass(frozen=True)
class Mark:
    path: str
    colour: str
    style: str


@dataclass
class Plot:
    kind: ClassVar[str] = "plot"
    wide: ClassVar[bool] = False
    title: str
    note: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    legend: list[tuple[str, Mark]] = field(default_factory=list)
    backdrop: str = ""  # A picture to stretch over the frame.
    is_map: bool = False  # Whether that is made of cells, which must stay sharp.

    @property
    def left(self) -> int:
        """The room for the ticks of the vertical axis."""
        return max(32, 10 + 7 * max(map(len, self.y.ticks.values()), default=0))

    @property
    def frame(self) -> tuple[int, int]:
        return WIDTH - self.left - 8, HEIGHT - FOOT

    def x_ticks(self) -> list[tuple[float, str]]:
        return [(round(float(self.x.position(at)) * self.frame[0], 1), text) for at, text in self.x.ticks.items()]

    def y_ticks(self) -> list[tuple[float, str]]:
        return [(round(float(1 - self.y.position(at)) * self.frame[1], 1), text) for at, text in self.y.ticks.items()]

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", style: str = "line") -> None:
        points = [point for point, _ in groupby(self._points(x, y))]
        self._add(["M" + " ".join(points)] if len(points) > 1 else [], colour, style, label)

    def segments(self, ends: ArrayLike, colour: str, label: str = "", style: str = "line") -> None:
        """`ends` is [segments, 2 ends, x and y], all finite."""
        points = self._points(*np.reshape(ends, (-1, 2)).T)
        path = "".join(f"M{start} {end}" for start, end in zip(points[::2], points[1::2], strict=True))
        self._add([path] if path else [], colour, style, label)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", style: str = "dot") -> None:
        """A dot is a line of no length with round ends, which takes a quarter of the bytes of a circle."""
        points = self._points(x, y)
        groups = (points[start : start + _DOTS_PER_PATH] for start in range(0, len(points), _DOTS_PER_PATH))
        self._add(["".join(f"M{point}h0" for point in group) for group in groups], colour, style, label)

    def diagonal(self, label: str) -> None:
        lows, highs = np.c_[self.x.value([0, 1]), self.y.value([0, 1])]
        ends = [lows.max(), highs.min()]
        self.line(ends, ends, GREY, label, "dashed")

    def vertical(self, x: float, label: str) -> None:
        self._add([f"M{float(self.x.position(x)) * self.frame[0]:.1f} 0V{self.frame[1]}"], GREY, "dashed", label)

    def horizontal(self, y: float) -> None:
        self._add([f"M0 {float(1 - self.y.position(y)) * self.frame[1]:.1f}H{self.frame[0]}"], GREY, "dashed", "")

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        self.line(np.r_[x, x[::-1]], np.r_[low, high[::-1]], colour, style="area")

    def beneath(self, bounds: np.ndarray, sizes: np.ndarray) -> None:
        """Bars along the foot, for an axis made by `Axis.above_bars`."""
        (width, height), ends = self.frame, self.x.position(bounds)
        tops = height * (1 - BARS_HEIGHT * sizes / (sizes.max() or 1))
        bars = zip((ends[:-1] * width + 0.4).tolist(), (ends[1:] * width - 0.4).tolist(), tops.tolist(), strict=True)
        path = "".join(
            f"M{left:.1f} {height}V{top:.1f}H{right:.1f}V{height}" for left, right, top in bars if top < height
        )
        self._add([path] if path else [], GREY, "area rows", "")

    def key(self, colour: str, label: str) -> None:
        self.legend.append((label, Mark("M3 0h12v12H3", colour, "area solid")))

    def _add(self, paths: list[str], colour: str, style: str, label: str) -> None:
        self.marks += [Mark(path, colour, style) for path in paths]
        if label and paths:
            self.legend.append((label, Mark("M9 6h0" if "dot" in style else "M1 6H17", colour, style)))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        points = np.c_[self.x.position(x), 1 - self.y.position(y)]
        points = np.clip(points[np.isfinite(points).all(axis=1)], -100, 100) * self.frame
        return [f"{across:.1f} {down:.1f}" for across, down in points.tolist()]


def dot_style(count: int) -> str:
    return "dot small" if count > 400 else "dot"
