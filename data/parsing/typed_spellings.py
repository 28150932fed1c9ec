"""A loader may turn a category's text into numbers or booleans. This finds the values again."""

from collections.abc import Mapping

import pyarrow as pa

from tfx_linear.data.parsing.numerals import EXACT, listed_words, parse_numbers
from tfx_linear.spec.keys import CsvSpec

# The first two of each are what engines write for a boolean. Loaders take the others for one.
BOOLEANS = [("true", "1", "yes", "t", "y"), ("false", "0", "no", "f", "n")]
TRUTHS = {word: words[0] for words in BOOLEANS for word in words}


def typed_spellings(vocabulary: Mapping[str, int], csv: CsvSpec, unknown: int) -> dict[str, int]:
    """What a number or a boolean stands for, where its own text will not do: 7 for 007, and true for Yes."""
    values = sorted(vocabulary, key=len, reverse=True)  # Of several spellings of a number, the shortest holds.
    numbers = parse_numbers(pa.array(values, pa.string()), csv.model_copy(update={"missing": []}))[0].to_pylist()
    meant = dict.fromkeys(listed_words(csv), vocabulary.get("", unknown))
    meant |= {number: vocabulary[value] for value, number in zip(values, numbers, strict=True) if number is not None}
    typed = {repr(number).removesuffix(".0"): index for number, index in meant.items() if abs(number) < EXACT}
    typed = {text: index for text, index in typed.items() if "." in text or text not in vocabulary}
    for words in BOOLEANS:
        if known := [vocabulary[word] for word in words if word in vocabulary]:
            typed = {word: known[0] for word in words[:2] if word not in vocabulary} | typed
    return typed
