"""From the labels as written to a model's classes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.ingest.surveying import Survey, too_many_classes
from tfx_linear.data.matrices import exposures, row_weights
from tfx_linear.data.names import counted, listed, quoted
from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.data.parsing.numerals import PLAIN
from tfx_linear.data.parsing.typed_spellings import TRUTHS
from tfx_linear.data.schema.evidence import loosely
from tfx_linear.data.schema.layout import Choices, Layout
from tfx_linear.data.sources.files import natural_order
from tfx_linear.spec.errors import InputError, InvalidData, did_you_mean
from tfx_linear.spec.model_types import MODEL_TYPES

AFFIRMATIVE = ("yes", "true", "1", "y", "ja", "oui", "sí", "sim", "да", "是", "はい")
ROWS_PER_CLASS = 10  # With fewer, two files may share no class by chance.


def labels(batch: pa.RecordBatch, layout: Layout) -> np.ndarray:
    """Of typed examples: the number, or the class's index."""
    column = batch[layout.label.name]
    if layout.classes:
        column = pc.index_in(column.cast(pa.string()), pa.array(layout.classes))
    return column.to_numpy()


def labels_and_weights(batch: pa.RecordBatch, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """As a model takes them. With an exposure, a row is label / exposure, with its weight times its exposure."""
    label = labels(batch, layout)
    return label / exposures(batch, layout) if layout.exposure else label, row_weights(batch, layout)


def class_positions(classes: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """Where each class stands in another model's order, or -1. Letter case does not tell classes apart."""
    position = {name: index for index, name in enumerate(fold_categories(among))}
    names = fold_categories(classes)
    if _are_true_and_false(position) and _are_true_and_false({*names} & TRUTHS.keys(), may_lack_one=True):
        position = {word: index for name, index in position.items() for word in TRUTHS if TRUTHS[word] == TRUTHS[name]}
    return np.array([position.get(name, -1) for name in names], dtype=int)


def _are_true_and_false(keys: Collection[str], may_lack_one: bool = False) -> bool:
    truths = {TRUTHS.get(key) for key in keys}
    return None not in truths and len(truths) == len(keys) and (may_lack_one or len(keys) == 2)


class ClassChooser:
    """Labels are compared by key: after `label_map`, and in lower case."""

    def __init__(
        self, files: list[Survey], choices: Choices, model_type: str, live: Layout | None, accept_data: bool
    ) -> None:
        self._files, self._choices, self._model_type = files, choices, model_type
        self._live = live if live and live.classes and live.label.name == choices.label else None
        self._held = None if accept_data else self._live
        written = list(dict.fromkeys(label for file in files for label in file.counts))
        self._renames = dict(zip(fold_categories(list(choices.label_map)), choices.label_map.values(), strict=True))
        self._folded = dict(zip(written, fold_categories(written), strict=True))
        self._renamed = {label: self._renames.get(self._folded[label], label) for label in written}
        self._keys = dict(zip(written, fold_categories(list(self._renamed.values())), strict=True))
        self._synonyms = self._find_synonyms()
        self._renamed = {label: self._synonyms.get(self._keys[label], name) for label, name in self._renamed.items()}
        self._keys = dict(zip(written, fold_categories(list(self._renamed.values())), strict=True))
        seen = self._live.origin.labels_seen if self._live else []
        self._seen_keys = set(fold_categories([self._renames.get(label, label) for label in seen]))
        self.seen = sorted({*seen, *self._folded.values()})

    def _find_synonyms(self) -> dict[str, str]:
        """By key. Where each file has its own words for true and false, the live model's or the first file's hold."""
        tables = [
            {self._keys[one]: self._renamed[one] for one in file.counts if self._keys[one]} for file in self._files
        ]
        served = self._live.classes if self._live else []
        tables.insert(0, dict(zip(fold_categories(served), served, strict=True)))
        if not all(_are_true_and_false(table, may_lack_one=True) for table in tables):
            return {}
        first = {TRUTHS[key]: (key, name) for table in reversed(tables) for key, name in table.items()}
        return {key: first[TRUTHS[key]][1] for table in tables for key in table if key != first[TRUTHS[key]][0]}

    def notices(self) -> list[str]:
        pairs = ", ".join(f"{quoted(key)} as {quoted(name)}" for key, name in sorted(self._synonyms.items()))
        return (
            [f"the files spell the classes of {quoted(self._choices.label)} in two ways: read {pairs}"] if pairs else []
        )

    def choose(self, untrained: Collection[str] = ()) -> tuple[list[str], dict[str, str]]:
        """The classes in the model's order, and the class of each label as written. Other labels' rows are dropped.

        `untrained` are classes that got no training row, and are left out.
        """
        spellings, sizes = self._tally()
        wanted = self._wanted(spellings)
        self._refuse_new_labels(wanted)
        self._refuse_other_spellings(wanted)
        kept = {key: name for key, name in spellings.items() if key in wanted}
        groups = self._against_rest(kept) if self._choices.positive is not None else kept
        self._refuse_unseen_test_labels(groups, wanted)
        groups = {key: name for key, name in groups.items() if name not in untrained}
        class_sizes: Counter[str] = Counter()
        for key, name in groups.items():
            class_sizes[name] += sizes[key]
        if untrained and len(class_sizes) < 2:
            raise InputError(
                f"data.split: every row of the class {listed(untrained)} falls on the test side, which leaves one class"
                " to train on. Add rows, change data.split, or give test rows under data.test_path."
            )
        self._check_count(class_sizes)
        return self._in_order(class_sizes), {label: groups[key] for label, key in self._keys.items() if key in groups}

    def _tally(self) -> tuple[dict[str, str], Counter[str]]:
        """By key, over the training files: the spelling to show, and the number of rows."""
        by_spelling: Counter[tuple[str, str]] = Counter()
        sizes: Counter[str] = Counter()
        for file in self._files:
            for label, count in ({} if file.is_test else file.counts).items():
                if self._keys[label]:
                    by_spelling[self._keys[label], self._renamed[label].strip()] += count
                    sizes[self._keys[label]] += count
        spellings = dict(sorted(by_spelling, key=lambda pair: (-by_spelling[pair], pair), reverse=True))
        served = self._live.classes if self._live else []
        held = {key: name for key, name in zip(fold_categories(served), served, strict=True) if key in spellings}
        return spellings | held, sizes

    def _wanted(self, spellings: dict[str, str]) -> set[str]:
        if self._choices.classes is None:
            return set(self._keys.values()) - {""}
        return {self._key_of("data.classes", name, spellings) for name in self._choices.classes}

    def _key(self, name: str) -> str:
        key = fold_categories([name])[0]
        return fold_categories([self._synonyms.get(key, key)])[0]

    def _key_of(self, spec_key: str, name: str, spellings: dict[str, str]) -> str:
        key = self._key(name)
        if key not in spellings and key not in self._seen_keys:
            advice = did_you_mean(name, sorted(spellings.values(), key=natural_order))
            raise InputError(f"{spec_key}: no training row has the label {quoted(name)}.{advice}")
        return key

    def _refuse_new_labels(self, wanted: set[str]) -> None:
        if not self._held or not self._seen_keys:
            return
        new = wanted - self._seen_keys - set(fold_categories(self._choices.classes or []))
        reasons = [
            f"{place} column {quoted(self._choices.label)} has a class that the live model never saw: {labels}."
            " If it is another spelling of a known one, add it to data.label_map."
            for place, labels in self._places(new, self._files)
        ]
        if reasons:
            raise InvalidData(*reasons)

    def _refuse_other_spellings(self, wanted: set[str]) -> None:
        """Two training files that share no class, or have two nearly equal ones, most likely spell them apart."""
        files = [file for file in self._files if not file.is_test and file.counts]
        if self._choices.classes is not None or self._held or not files:
            return
        first, *later = ({self._keys[label] for label in file.counts} & wanted for file in files)
        loose = {loosely(key) for key in first}
        for file, keys in zip(files[1:], later, strict=True):
            is_filled = min(file.counts.total(), files[0].counts.total()) >= ROWS_PER_CLASS * len(keys)
            is_apart = not keys & first and len(keys) == len(first) > 1 and is_filled
            twins = {key for key in keys - first if loosely(key) in loose - {loosely(one) for one in keys & first}}
            for place, labels in self._places(keys if is_apart else twins, [file]):
                raise InputError(
                    f"{place} column {quoted(self._choices.label)} has {labels}, where {files[0].name} has"
                    f" {listed(sorted(files[0].counts))}.\n  If these are the same classes, rename them with"
                    " data.label_map. If not, list all under data.classes."
                )

    def _refuse_unseen_test_labels(self, groups: dict[str, str], wanted: set[str]) -> None:
        unseen = wanted - set(groups) - self._seen_keys
        for place, labels in self._places(unseen, [file for file in self._files if file.is_test]):
            raise InputError(
                f"{place} column {quoted(self._choices.label)} has a test label that training never saw: {labels}."
                f"\n  Training has {listed(sorted(set(groups.values())))}. Rename it with data.label_map, or leave it"
                " out with data.classes."
            )

    def _places(self, keys: set[str], files: list[Survey]) -> list[tuple[str, str]]:
        """For each file with labels of these keys: the first such line, and the labels."""
        places = []
        for file in files:
            found = sorted((line, label) for label, line in file.first_lines.items() if self._keys[label] in keys)
            if found:
                places.append((f"{file.name}:{found[0][0]}", listed(label for _, label in found)))
        return places

    def _against_rest(self, kept: dict[str, str]) -> dict[str, str]:
        positive = self._key_of("data.positive", self._choices.positive or "", kept)
        rest = f"not {kept.get(positive, self._choices.positive)}"
        if len(kept) > 2 or (self._held and rest in self._held.classes):
            return {key: name if key == positive else rest for key, name in kept.items()}
        return kept

    def _check_count(self, sizes: Counter[str]) -> None:
        label = quoted(self._choices.label)
        if len(sizes) > limits.CLASSES:
            raise too_many_classes(self._choices.label, len(sizes))
        if len(sizes) < 2:
            found = f"only the class {listed(sizes)}" if sizes else "no label"
            fault = InvalidData if self._held and self._held.origin.choices == self._choices else InputError
            raise fault(f"data.label: the training rows have {found} in {label}. A classifier needs two classes.")
        if len(sizes) > MODEL_TYPES[self._model_type].most_classes:
            found = ", ".join(f"{quoted(name)} ({counted(size, 'row')})" for name, size in sizes.most_common(5))
            rarest = fold_categories([sizes.most_common()[-1][0]])
            raise InputError(
                f"model.type: {self._model_type} needs two classes, and {label} has {len(sizes):,}: {found}"
                f"{', ...' if len(sizes) > 5 else ''}. The rarest is at {self._places(set(rarest), self._files)[0][0]}."
                "\n  Use softmax, or set data.positive, data.classes, data.label_map or data.csv.missing."
            )

    def _in_order(self, sizes: Counter[str]) -> list[str]:
        numeric = all(re.match(PLAIN, name) for name in sizes)
        names = sorted(sizes, key=float) if numeric else sorted(sizes, key=natural_order)
        if len(names) == 2:
            positive = self._positive(names, sizes)
            names.sort(key=lambda name: name == positive)
        return names

    def _positive(self, names: list[str], sizes: Counter[str]) -> str:
        by_key = dict(zip(fold_categories(names), names, strict=True))
        if self._choices.positive is not None:
            return by_key.get(self._key(self._choices.positive), names[-1])
        # Even under --accept-data: the rarer class may change, and the meaning of a score must not.
        if self._live and set(self._live.classes) == set(names) and self._live.origin.choices.positive is None:
            return self._live.classes[-1]
        return next((by_key[key] for key in AFFIRMATIVE if key in by_key), min(reversed(names), key=sizes.__getitem__))
