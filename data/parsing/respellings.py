"""A category's values that files spell in several ways: a code that has lost its zeros, and true and false."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import remembered
from tfx_linear.data.parsing.typed_spellings import BOOLEANS


class Spelling(NamedTuple):
    """The one that a model knows."""

    digits: int = 0  # Whole numbers have as many leading zeros as make so many digits. 0 leaves them as written.
    truths: tuple[str, ...] = ()  # The words for true and for false.

    def rewrites(self) -> list[tuple[str, str]]:
        """Patterns and their replacements, for trimmed cells. TensorFlow reads them too."""
        steps = [
            (f"(?i)^(?:{'|'.join(word for word in words if word != own.lower())})$", own)
            for own, words in zip(self.truths, BOOLEANS, strict=False)
        ]
        if self.digits > 1:
            steps.append((rf"^(\d{{1,{self.digits - 1}}})$", "0" * self.digits + r"\1"))
        return [*steps, (rf"^0+(\d{{{self.digits}}}|[1-9]\d{{{self.digits},}})$", r"\1")] if self.digits else steps


AS_WRITTEN = Spelling()


@remembered
def respell(texts: pa.Array, spelling: Spelling) -> pa.Array:
    for pattern, replacement in spelling.rewrites():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
