"""What each of a column's distinct texts could be."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.hashing import hash_cells
from tfx_linear.data.parsing.cells import (
    GAP_WORDS,
    blank_out,
    is_ascii,
    is_true,
    matches,
    matches_among,
    remembered,
    spell_categories,
    trim,
)
from tfx_linear.data.parsing.dates import have_short_years, parse_dates
from tfx_linear.data.parsing.numerals import BARE_PHONE, find_dressed, has_leading_zeros, parse_numbers, units_of
from tfx_linear.spec.keys import CsvSpec

EXAMPLES = 60
LEAST_PHONE = 1e8
LOWER_CASE_WORD = " [a-zß-ÿα-ωа-я]"
# Seven letters of Thai, Lao, Burmese, Khmer, Japanese or Chinese.
UNSPACED_PHRASE = r"(?:[\x{0E00}-\x{0EFF}\x{1000}-\x{109F}\x{1780}-\x{17FF}\x{3040}-\x{9FFF}].*){7}"


@dataclass(frozen=True)
class Traits:
    """Each array has an entry per text."""

    scores: dict[str, np.ndarray]  # What a cell with the text adds to the profile's field of this name.
    numbers: np.ndarray  # NaN for a text that is none.
    hashes: np.ndarray  # 0 for a missing value.
    leading_zeros: bool
    units: list[str]
    examples: list[str]


def traits_of(texts: pa.Array, csv: CsvSpec) -> Traits:
    return _traits(texts, tuple(csv.missing), csv.decimal, csv.thousands, csv.date_format)


@remembered
def _traits(
    written: pa.Array, missing: tuple[str, ...], decimal: str | None, thousands: str | None, date_format: str | None
) -> Traits:
    spelled = spell_categories(written, missing, decimal)
    texts = blank_out(trim(written), [*GAP_WORDS, *missing])
    dates = parse_dates(texts, date_format)
    day_first, month_first = ~np.isnan(dates.day_first), ~np.isnan(dates.month_first)
    is_date = day_first | month_first | have_short_years(texts)
    if date_format:
        # Dates that do not fit the format are dates still, and are refused as such.
        usual = parse_dates(texts, None)
        is_date |= ~np.isnan(np.fmin(usual.day_first, usual.month_first))
    notation = CsvSpec.model_validate({"missing": missing, "decimal": decimal, "thousands": thousands})
    parsed, bad = parse_numbers(texts, notation)
    is_number = is_true(parsed.is_valid()) & ~is_date
    numbers = np.where(is_number, parsed.to_numpy(zero_copy_only=False), np.nan)
    is_other = np.zeros(len(texts), bool) if bad is None else bad & ~is_date
    is_dressed, is_suffixed = is_other.copy(), is_other.copy()
    is_dressed[is_other], is_suffixed[is_other] = find_dressed(texts.filter(is_other))
    has_unit = is_dressed | is_suffixed
    is_blank, is_filled = is_true(spelled.is_null()), is_date | is_number | is_other
    scores = {
        "blanks": is_blank,
        "missing_words": ~is_blank & ~is_filled,
        "dates": is_date,
        "only_day_first": day_first & ~month_first,
        "only_month_first": month_first & ~day_first,
        "dressed": is_dressed,
        "suffixed": is_suffixed,
        "phones": matches_among(texts, numbers >= LEAST_PHONE, BARE_PHONE),
        "words": is_other & ~is_dressed,
    }
    return Traits(
        scores=scores | _phrase_scores(texts),
        numbers=numbers,
        hashes=np.where(is_filled, hash_cells(spelled), np.uint64(0)),
        leading_zeros=has_leading_zeros(texts.filter(is_number)),
        units=units_of(texts.filter(has_unit)) if has_unit.any() else [],
        examples=[text[:80] for text in texts.take(np.flatnonzero(is_date | is_other)[:EXAMPLES]).to_pylist()],
    )


def _phrase_scores(texts: pa.Array) -> dict[str, np.ndarray]:
    scores = {"spaces": pc.count_substring(texts, " ").fill_null(0).to_numpy()}
    if scores["spaces"].any():
        scores["phrases"] = matches(texts, LOWER_CASE_WORD)
    if not is_ascii(texts):
        scores["unspaced_phrases"] = matches(texts, UNSPACED_PHRASE)
    return scores
