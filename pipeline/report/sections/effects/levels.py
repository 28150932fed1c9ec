"""The effect of each level of a category, or of each cell of a cross that cannot be drawn as a map."""

import numpy as np

from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, heads
from tfx_linear.pipeline.report.sections.effects.scale import EffectScale
from tfx_linear.serving.effects.profiles import EffectProfile

MOST_LEVELS = 30
MOST_CLASSES = 3
_UNFOLDED = 8


def level_table(scale: EffectScale, name: str, profile: EffectProfile, margins: np.ndarray | None = None) -> DataTable:
    values, outputs = profile.values, scale.outputs(profile.values, profile.shares, MOST_CLASSES)
    ranked = np.argsort(-profile.shares * (values**2).sum(axis=1), kind="stable")[:MOST_LEVELS]
    parts = np.split(ranked, [_UNFOLDED] * DataTable.folds(len(ranked), _UNFOLDED))
    shown = np.concatenate([part[np.argsort(-values[part, outputs[0]], kind="stable")] for part in parts])
    largest, is_one = np.abs(values[shown, outputs[0]]).max(initial=0) or 1, len(outputs) == 1
    margin = np.full(len(values), np.nan) if margins is None else margins
    has_interval = np.isfinite(margin)

    def figure(level: int, output: int) -> Cell:
        ends = values[level, output] + np.array([-1, 1]) * margin[level] if has_interval[level] else []
        return Cell(scale.text(values[level, output]), " to ".join(map(scale.text, ends)))

    rows = [
        [
            Cell(wording.name(profile.levels[level]), style="words"),
            *[Cell(bar=Bar.signed(values[level, outputs[0]], largest))] * is_one,
            *(figure(level, output) for output in outputs),
            Cell(wording.percent(profile.shares[level])),
        ]
        for level in shown
    ]
    figures = ["", scale.title] if is_one else [scale.facts.outputs[output] for output in outputs]
    notes = [f"The {len(shown)} of {len(values):,} levels that count most."] * (len(shown) < len(values))
    notes += ["An interval is that of the difference from the first level by name."] * bool(has_interval.any())
    header = heads("Level", *figures, scale.facts.share_name)
    return DataTable(wording.name(name), " ".join(notes), header, rows, style="levels", unfolded=_UNFOLDED)
