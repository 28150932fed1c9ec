"""Counts that say what a column holds. They add up over batches and files, so types are settled over all rows."""

from collections import Counter
from dataclasses import dataclass, field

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
from tfx_linear.data.parsing.notations import Notation, common_sign, fitting_marks, shapes_of, shapes_of_plain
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
from tfx_linear.spec.keys import CsvSpec

NEARLY_ALL = 0.9
SAMPLE_SIZE = 512
UNITS = 4
EXAMPLES = 60
FIRST_NUMBERS = 12
LEAST_PHONE = 1e8
DIGIT_DATES = (19000101, 21001231, 99991231)  # The first and the last that are likely, and the one for "never".
LOWER_CASE_WORD = " [a-zß-ÿα-ωа-я]"
# Seven letters of Thai, Lao, Burmese, Khmer, Japanese or Chinese.
UNSPACED_PHRASE = r"(?:[\x{0E00}-\x{0EFF}\x{1000}-\x{109F}\x{1780}-\x{17FF}\x{3040}-\x{9FFF}].*){7}"


@dataclass
class Profile:
    """Each cell is blank, a word for a missing value, a number, a dressed number, a date or a word."""

    rows: int = 0
    blanks: int = 0
    missing_words: int = 0  # NA and its kin.
    numbers: int = 0
    dressed: int = 0  # With marks or a unit; infinity too.
    dates: int = 0
    words: int = 0

    suffixed: int = 0  # Words such as 64GB.
    with_units: int = 0  # Those, and dressed numbers with a unit or a sign.
    phones: int = 0  # Numbers that are written as phone numbers are.
    amounts: int = 0  # Dressed numbers that can be read unasked, such as $1,234.50.
    late_signs: int = 0  # Those of them that are negative as (5) and 5- are.
    long_integers: int = 0  # Numbers that are written out with more digits than a float64 keeps.
    digit_dates: int = 0  # Numbers such as 20240131.
    no_dates: int = 0  # Numbers that would stand for none among those: 0 and 99999999.
    durations: int = 0  # Numbers that are the seconds of a typed duration.
    clocks: int = 0  # Words and dressed numbers that read as a time of day or a length of time.
    sure_clocks: int = 0
    minute_clocks: int = 0
    steps: int = 0  # Whole numbers that are 1 more or less than the one above.
    shapes: Counter[str] = field(default_factory=Counter)  # Of the digits and marks of numbers, plain or dressed.

    # Of the numbers and the amounts.
    fractions: int = 0
    total: float = 0
    least: float = np.inf
    most: float = -np.inf
    leading_zeros: bool = False
    placeholder_dates: int = 0
    only_day_first: int = 0
    only_month_first: int = 0
    dotted_day_first: int = 0  # The same two of dates with dots, which are counted apart.
    dotted_month_first: int = 0
    short_years: Counter[int] = field(default_factory=Counter)  # As strptime reads them, under a format with %y.
    code_widths: Counter[int] = field(default_factory=Counter)  # Of numbers with leading zeros, and shorter ones.
    first_numbers: list[float] = field(default_factory=list)
    spaces: int = 0
    phrases: int = 0  # Cells that read like a sentence rather than a name.
    unspaced_phrases: int = 0
    units: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)  # The first distinct cells that are not numbers.

    # The smallest hashes of the distinct values, with their counts: a fair sample that merges. Fractions are not in it.
    sample: dict[int, int] = field(default_factory=dict)
    distinct_at_most: int = 0
    spelling_lost: bool = False  # The cached cells are numbers, from which the text cannot be had back.

    @property
    def filled(self) -> int:
        return self.rows - self.blanks - self.missing_words

    @property
    def values(self) -> int:
        return self.numbers + self.amounts

    @property
    def holds_times(self) -> bool:
        """Times of day or lengths of time, beside which there may be zeros and a few faults."""
        fitting = self.clocks + self.numbers
        return self.durations > 0 or (self.sure_clocks > 0 and self.clocks > self.numbers and self.is_mostly(fitting))

    @property
    def holds_bits(self) -> bool:
        return self.numbers == self.filled and not self.fractions and self.least >= 0 and self.most <= 1

    def is_mostly(self, count: int) -> bool:
        """Whether so many cells are nearly all."""
        others = self.filled - count
        return count >= NEARLY_ALL * self.filled or (others <= 2 and count > others)

    @property
    def distinct(self) -> int:
        """Exact below the sample's size, and within about a tenth above it."""
        if len(self.sample) < SAMPLE_SIZE:
            return len(self.sample)
        return min(round((SAMPLE_SIZE - 1) * 2**64 / max(self.sample)), self.distinct_at_most)

    @property
    def uniqueness(self) -> float:
        """Distinct values per cell."""
        if not self.sample or not self.filled:
            return 0
        return min(len(self.sample) / sum(self.sample.values()), self.distinct_at_most / self.filled)

    def rows_with(self, texts: list[str]) -> int:
        """As far as they are in the sample."""
        hashes = mix(hash_cells(spell_categories(pa.array(texts, pa.string()))))
        return sum(self.sample.get(key, 0) for key in set(hashes.tolist()))

    def __add__(self, other: "Profile") -> "Profile":
        merged = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "sample"}
        sample = self.sample | {key: count + self.sample.get(key, 0) for key, count in other.sample.items()}
        merged |= {
            "least": min(self.least, other.least),
            "most": max(self.most, other.most),
            "leading_zeros": self.leading_zeros or other.leading_zeros,
            "spelling_lost": self.spelling_lost or other.spelling_lost,
            "first_numbers": merged["first_numbers"][:FIRST_NUMBERS],
            "units": sorted(set(merged["units"]))[:UNITS],
            "examples": list(dict.fromkeys(merged["examples"]))[:EXAMPLES],
            "sample": dict(sorted(sample.items())[:SAMPLE_SIZE]) if len(sample) > SAMPLE_SIZE else sample,
        }
        return Profile(**merged)


def profile_cells(cells: pa.Array, csv: CsvSpec) -> tuple[Profile, pa.Array]:
    """The profile, and the cells in the form that is quickest to convert later."""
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
        numbers = np.where(is_dressed, amounts, numbers)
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
