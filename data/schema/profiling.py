"""Takes the Profile of a batch of cells: quickly where all are plain numbers, and else by distinct text."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.hashing import distinct, hash_cells, mix
from tfx_linear.data.parsing.cells import (
    MISSING_WORDS,
    as_floats,
    as_texts,
    blank_out,
    dictionary_encode,
    distinct_texts,
    is_ascii,
    is_numeric,
    is_true,
    matches,
    matches_among,
    remembered,
    spell_categories,
    trim,
)
from tfx_linear.data.parsing.dates import (
    DOTTED_DATE,
    are_placeholders,
    has_short_year,
    have_short_years,
    is_all_digits,
    parse_dates,
    years_of,
)
from tfx_linear.data.parsing.durations import find_durations
from tfx_linear.data.parsing.notations import DOTTED, Notation, common_sign, fitting_marks, shapes_of, shapes_of_plain
from tfx_linear.data.parsing.numerals import (
    BARE_PHONE,
    EXACT,
    code_widths,
    find_dressed,
    has_leading_zeros,
    parse_numbers,
    starts_with_numbers,
    units_of,
)
from tfx_linear.data.schema.profiles import EXAMPLES, FIRST_NUMBERS, SAMPLE_SIZE, UNITS, Profile
from tfx_linear.spec.keys import CsvSpec

LEAST_PHONE = 1e8
DIGIT_DATES = (19000101, 21001231, 99991231)  # The first and the last that are likely, and the one for "never".
LOWER_CASE_WORD = " [a-zß-ÿα-ωа-я]"
# Seven letters of Thai, Lao, Burmese, Khmer, Japanese or Chinese.
UNSPACED_PHRASE = r"(?:[\x{0E00}-\x{0EFF}\x{1000}-\x{109F}\x{1780}-\x{17FF}\x{3040}-\x{9FFF}].*){7}"


def profile_cells(cells: pa.Array, csv: CsvSpec) -> tuple[Profile, pa.Array]:
    """The profile, and the cells in the form that is quickest to convert later."""
    profile, stored = _profile_cells(cells, csv)
    if DOTTED in profile.shapes and (",", ".") in fitting_marks(profile.shapes, csv)[1:]:
        profile.grouped = _profile_cells(cells, csv.model_copy(update={"thousands": "."}))[0]
    return profile, stored


def _profile_cells(cells: pa.Array, csv: CsvSpec) -> tuple[Profile, pa.Array]:
    if pa.types.is_fixed_size_list(cells.type):
        return Profile(rows=len(cells)), cells
    if is_numeric(cells) or starts_with_numbers(cells, csv):
        numbers, bad = parse_numbers(cells, csv)
        if bad is None and not _are_dates(cells, csv):
            profile, stored = _profile_numbers(cells, numbers, csv)
            if not profile.leading_zeros and (profile.fractions or stored.type == pa.int64() or is_numeric(cells)):
                return profile, stored
    encoded = dictionary_encode(cells)
    return _profile_texts(encoded, csv), encoded


def _are_dates(cells: pa.Array, csv: CsvSpec) -> bool:
    if not is_all_digits(csv.date_format):
        return False
    sample = blank_out(trim(as_texts(cells.drop_null().slice(0, 100))), MISSING_WORDS).drop_null()
    return 2 * int(np.isnan(parse_dates(sample, csv.date_format).day_first).sum()) < len(sample)


def _profile_numbers(cells: pa.Array, numbers: pa.Array, csv: CsvSpec) -> tuple[Profile, pa.Array]:
    profile = Profile(rows=len(cells), blanks=cells.null_count, missing_words=numbers.null_count - cells.null_count)
    profile.numbers, stored = len(numbers) - numbers.null_count, numbers
    _measure(profile, values := (numbers.drop_null() if numbers.null_count else numbers).to_numpy())
    if is_numeric(cells):
        stored = cells
        profile.durations = profile.numbers if pa.types.is_duration(cells.type) else 0
        if cells.type == pa.int64() and max(-profile.least, profile.most) >= EXACT:
            profile.long_integers = int(np.count_nonzero(np.abs(values) >= EXACT))
    elif profile.fractions:
        profile.spelling_lost = True
    else:
        texts = trim(cells)
        profile.leading_zeros = has_leading_zeros(texts)
        profile.phones = int(matches(texts, BARE_PHONE).sum()) if profile.most >= LEAST_PHONE else 0
        profile.spelling_lost = bool(
            profile.missing_words or pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")).false_count
        )
        stored = numbers.cast(pa.int64()) if max(-profile.least, profile.most) < EXACT else numbers
    if profile.spelling_lost and not (csv.decimal or csv.thousands):
        profile.shapes = shapes_of_plain(cells, numbers.to_numpy(zero_copy_only=False))
    if not profile.fractions:
        tally = pc.value_counts(stored.drop_null())
        wholes, counts = tally.field("values"), tally.field("counts").to_numpy()
        _take_sample(profile, hash_cells(wholes), counts)
        if 2 * len(wholes) > len(values):
            profile.steps = int(np.count_nonzero(np.abs(np.diff(values)) == 1))
        floats = as_floats(wholes).to_numpy()
        profile.no_dates = int(counts[_are_no_dates(floats)].sum())
        if (profile.least == 0 or profile.least >= DIGIT_DATES[0]) and DIGIT_DATES[0] <= profile.most < 1e8:
            profile.digit_dates = int(counts @ _are_digit_dates(floats, csv))
            profile.placeholder_dates = int(counts @ np.isin(floats, DIGIT_DATES[::2]))
    return profile, stored


def _are_no_dates(numbers: np.ndarray) -> np.ndarray:
    return (numbers == 0) | (numbers == 99_999_999)


def _are_digit_dates(numbers: np.ndarray, csv: CsvSpec) -> np.ndarray:
    first, last, never = DIGIT_DATES
    found = (((numbers >= first) & (numbers <= last)) | (numbers == never)) & (numbers == np.floor(numbers))
    if found.any():
        digits = pa.array(numbers[found].astype(np.int64)).cast(pa.string())
        found[found] = ~np.isnan(parse_dates(digits, csv.date_format).day_first)
    return found


def _measure(profile: Profile, values: np.ndarray, counts: np.ndarray | None = None) -> None:
    if len(values):
        fractional = values != np.floor(values)
        profile.fractions = int(np.count_nonzero(fractional) if counts is None else counts[fractional].sum())
        with np.errstate(over="ignore", invalid="ignore"):
            profile.total = float((values if counts is None else values * counts).sum())
        profile.least, profile.most = float(values.min()), float(values.max())
        profile.first_numbers = values[:FIRST_NUMBERS].tolist()


def _take_sample(profile: Profile, hashes: np.ndarray, counts: np.ndarray) -> None:
    every = distinct(mixed := mix(hashes))
    kept = every[:SAMPLE_SIZE]
    is_kept = mixed <= kept.max(initial=0)
    totals = np.bincount(np.searchsorted(kept, mixed[is_kept]), counts[is_kept]).astype(np.int64)
    profile.sample, profile.distinct_at_most = dict(zip(kept.tolist(), totals.tolist(), strict=True)), len(every)


def _profile_texts(cells: pa.DictionaryArray, csv: CsvSpec) -> Profile:
    texts, indices = distinct_texts(cells)
    counts = np.bincount(indices.drop_null().to_numpy(), minlength=len(texts))
    traits = _traits(texts, csv)
    profile = Profile(
        len(cells), leading_zeros=traits.leading_zeros, units=traits.units[:UNITS], examples=traits.examples
    )
    for name, scores in traits.scores.items():
        setattr(profile, name, int(counts @ scores) if scores.any() else 0)
    profile.blanks += cells.null_count
    profile.shapes, profile.short_years, profile.code_widths = traits.shapes, traits.short_years, traits.code_widths
    is_number, is_filled = ~np.isnan(traits.numbers), traits.hashes != 0
    _measure(profile, traits.numbers[is_number], counts[is_number])
    _take_sample(profile, traits.hashes[is_filled], counts[is_filled])
    return profile


@dataclass(frozen=True)
class _Traits:
    """What each of a column's distinct texts could be. Each array has an entry per text."""

    scores: dict[str, np.ndarray]  # What a cell with the text adds to the profile's field of this name.
    numbers: np.ndarray  # NaN for a text that is none.
    hashes: np.ndarray  # 0 for a missing value.
    leading_zeros: bool
    units: list[str]
    shapes: Counter[str]
    short_years: Counter[int]
    code_widths: Counter[int]
    examples: list[str]


@remembered
def _traits(written: pa.Array, csv: CsvSpec) -> _Traits:
    spelled = spell_categories(written, tuple(csv.missing), csv.decimal)
    texts = blank_out(trim(written), [*MISSING_WORDS, *csv.missing])
    dates = parse_dates(texts, csv.date_format)
    day_first, month_first = ~np.isnan(dates.day_first), ~np.isnan(dates.month_first)
    is_date = day_first | month_first | have_short_years(texts)
    if csv.date_format:
        # Dates that do not fit the format are dates still, and are refused as such.
        usual = parse_dates(texts, None)
        is_date |= ~np.isnan(np.fmin(usual.day_first, usual.month_first))
    parsed, bad = parse_numbers(texts, csv)
    # Digits alone are numbers until the whole column has been seen, unless the format says otherwise.
    is_date &= is_true(parsed.is_null()) | (day_first & bool(csv.date_format))
    is_number = is_true(parsed.is_valid()) & ~is_date
    numbers = np.where(is_number, parsed.to_numpy(zero_copy_only=False), np.nan)
    is_other = np.zeros(len(texts), bool) if bad is None else bad & ~is_date
    is_dressed, is_suffixed = is_other.copy(), is_other.copy()
    is_dressed[is_other], is_suffixed[is_other] = find_dressed(texts.filter(is_other))
    has_unit = is_dressed | is_suffixed
    units = units_of(texts.filter(has_unit)) if has_unit.any() else []
    shapes = shapes_of(texts.filter(is_number | has_unit)) if is_number.any() or has_unit.any() else Counter()
    if is_dressed.any():
        likely = Notation(common_sign(units), *fitting_marks(shapes, csv)[0])
        amounts = parse_numbers(texts, csv, likely)[0].to_numpy(zero_copy_only=False)
        numbers = np.where((is_dressed | is_number) & ~np.isnan(amounts), amounts, numbers)
    is_blank, is_filled = is_true(spelled.is_null()), is_date | is_number | is_other
    is_dotted, leading_zeros = matches_among(texts, is_date, DOTTED_DATE), has_leading_zeros(texts.filter(is_number))
    # Dates in other forms are read beside those of the format, and have their century.
    is_short = day_first & np.isnan(usual.day_first) if has_short_year(csv.date_format) else np.zeros(len(texts), bool)
    scores = {
        "blanks": is_blank,
        "missing_words": ~is_blank & ~is_filled,
        "dates": is_date,
        "placeholder_dates": are_placeholders(np.fmin(dates.day_first, dates.month_first)),
        "only_day_first": day_first & ~month_first & ~is_dotted,
        "only_month_first": month_first & ~day_first & ~is_dotted,
        "dotted_day_first": day_first & ~month_first & is_dotted,
        "dotted_month_first": month_first & ~day_first & is_dotted,
        "no_dates": is_number & _are_no_dates(numbers),
        "numbers": is_number,
        "dressed": is_dressed,
        "amounts": is_dressed & ~np.isnan(numbers),
        "late_signs": matches_among(texts, is_dressed & (numbers < 0), r"\(|\d-|-$"),
        "long_integers": matches_among(texts, np.abs(numbers) >= EXACT, r"^-?\d+$"),
        "digit_dates": is_number & _are_digit_dates(numbers, csv),
        "suffixed": is_suffixed,
        "with_units": matches_among(texts, has_unit & bool(units), r"[\pL\p{Sc}\p{So}%‰]"),
        "phones": matches_among(texts, numbers >= LEAST_PHONE, BARE_PHONE),
        "words": is_other & ~is_dressed,
    }
    return _Traits(
        scores=scores | find_durations(texts, is_other) | _phrase_scores(texts),
        numbers=numbers,
        hashes=np.where(is_filled, hash_cells(spelled), np.uint64(0)),
        leading_zeros=leading_zeros,
        short_years=Counter(years_of(dates.day_first[is_short]).tolist()),
        code_widths=code_widths(texts.filter(is_number)) if leading_zeros else Counter(),
        units=units,
        shapes=shapes,
        examples=[text[:80] for text in texts.take(np.flatnonzero(is_date | is_other)[:EXAMPLES]).to_pylist()],
    )


def _phrase_scores(texts: pa.Array) -> dict[str, np.ndarray]:
    scores = {"spaces": pc.count_substring(texts, " ").fill_null(0).to_numpy()}
    if scores["spaces"].any():
        scores["phrases"] = matches(texts, LOWER_CASE_WORD)
    if not is_ascii(texts):
        scores["unspaced_phrases"] = matches(texts, UNSPACED_PHRASE)
    return scores
