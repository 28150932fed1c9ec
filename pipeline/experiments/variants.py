"""The specs to compare: each one that is given, with each combination of the varied values."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from tfx_linear.data.names import quoted
from tfx_linear.spec import InputError, Spec, SpecSource, UserError
from tfx_linear.spec.document import Document
from tfx_linear.spec.errors import without_secrets
from tfx_linear.spec.load import load_document
from tfx_linear.spec.settings import as_assignments

MOST_VARIANTS = 100

type Varied = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Variant:
    name: str
    spec: Spec
    document: Document

    @contextmanager
    def named_in_errors(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except UserError as error:
            reasons = map(self.document.locate, error.reasons)
            raise type(error)(*reasons, f"That was the variant {quoted(self.name)}{place}.") from None


def parse_varied(options: Iterable[str]) -> Varied:
    """Of `dotted.key=[A, B]`."""
    varied: dict[str, list[Any]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        values = Document("--vary").parse(text, (), f"--vary {key}")
        if not isinstance(values, list):
            raise InputError(f"--vary {option}: needs a list of values, as in --vary 'model.l2=[0.001, 0.1]'")
        if key in varied:
            raise InputError(f"--vary {key}: is given twice. Put all its values in one list.")
        varied[key] = values
    return varied


def variants_of(sources: Sequence[SpecSource], varied: Varied, overrides: Sequence[str] = ()) -> list[Variant]:
    if not sources:
        raise InputError("compare needs at least one spec.")
    for key, values in varied.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or not len(values):
            raise InputError(f"--vary {key}: needs a list of one value or more")
    if (count := len(sources) * math.prod(map(len, varied.values()))) > MOST_VARIANTS:
        raise InputError(f"--vary: gives {count:,} variants, and the limit is {MOST_VARIANTS}. Vary fewer at a time.")
    variants, uses = [], Counter[str]()
    for source, values in product(sources, product(*varied.values())):
        chosen = dict(zip(varied, json.loads(json.dumps(values, default=_plain)), strict=True))
        spec, document = load_document(source, overrides, chosen)
        words = [_title(source, spec, sources)] if len(sources) > 1 or not chosen else []
        name = ", ".join(filter(None, [*words, without_secrets(as_assignments(chosen))]))
        uses[name] += 1
        variants.append(Variant(name + f" #{uses[name]}" * (uses[name] > 1), spec, document))
    return variants


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's numbers, or a path.


def _title(source: SpecSource, spec: Spec, sources: Sequence[SpecSource]) -> str:
    """A file's stem, because specs that share an output folder also share their `name`."""
    if not isinstance(source, str | os.PathLike):
        return spec.name
    stems = [Path(other).stem for other in sources if isinstance(other, str | os.PathLike)]
    return Path(source).stem if stems.count(Path(source).stem) == 1 else str(source)
