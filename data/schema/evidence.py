"""What a column means, judged from its profiles: its type, and whether a model can learn from it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.data.parsing.notations import PLAINLY, Notation
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.personal import words_of
from tfx_linear.data.schema.profiles import NEARLY_ALL, Profile
from tfx_linear.spec.keys import ColumnType

NEARLY_UNIQUE = 0.95
ENOUGH_ROWS = 20  # Fewer cells are all distinct by chance.
PLACEHOLDERS = 3
_ENTITIES = "account|client|customer|employee|item|member|order|passenger|patient|product|record|row|student|user"
_PAPERS = "application|booking|certificate|claim|contract|invoice|loan|policy|quote|serial|ticket|transaction"
ID_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|guid|key)($|[\W_])|({_ENTITIES}|{_PAPERS})[\W_]?(id|no\.?|nr|num|number|ref|#)$"
    r"|^(contract|policy|ref|reference)$)|[a-z](ID|Id)($|[^a-z])|^ID[a-z]|编号"
)
# Those whose rows recur, and share much that no column tells.
PERSON_NAME = re.compile(
    r"(?i)(account|client|contract|cust|customer|employee|member|patient|person|policy|student|subscriber|user)"
    r"[\W_]?(id|no\.?|nr|num|number|key|ref|#)?|id([\W_]?pol(icy)?)?|(客户|用户|会员)(id|编号)"
)
# The end of a name, in words. Codes of things, such as "store id", and of places.
CODE_NAME = re.compile(
    r"(\b((?<!per )id|(?<!of )code|cd|sku|naics|sic|mcc|cost cent(er|re))|kostenstelle|代码|编号)( \d)?$"
)
PLACE_NAME = re.compile(
    r"(\b(zip|plz|cep|psč|fips|postal)|(zip|post|postal|pin) ?(code|cd)|postleitzahl|postnummer|kod pocztowy|邮编"
    r"|邮政编码|郵便番号)( \d)?$"
)
# Before the name of a place, these make it a figure about that place.
MEASURE_NAME = re.compile(
    r"\b(avg|average|mean|median|sum|total|count|share|pct|rate|per|by|income|pop|population|density|dist|distance"
    r"|km|miles|price|claims)\b"
)
_DOCUMENTS = rf"account|acct|agent|client|cust|customer|member|order|pol|{_PAPERS}"
_FOREIGN_DOCUMENTS = "police|p[oó]liza|polizza|ap[oó]lice|contrat|contrato|contratto|client|cliente|compte|cuenta|conto"
# These may also be how many there are, or another word, so small numbers under them stay numbers.
NUMBER_NAME = re.compile(
    rf"\b({_DOCUMENTS}) ?(no|nr|nbr|num|number|ref)$|nummer$|(kunden|vertrags|konto|policen|schaden) ?nr$"
    rf"|^(n|no|nr|num|n[uú]m[eé]ro)( d[eoia])? ({_FOREIGN_DOCUMENTS})$|^(cp|gl account)$"
)
TIME_NAME = re.compile(r"time|date|epoch|\b(at|ts|ns|nanos)$")
MANY_ROWS = 5 * ENOUGH_ROWS
YEARS = (1500, 2200)

IDENTIFIER, COUNTER, CONSTANT, EMPTY = "an identifier", "a row counter", "constant", "empty"


def infer_type(profile: Profile) -> ColumnType:
    """A type that a few cells do not fit is still chosen, so that those cells are refused."""
    if not profile.filled:
        return "number"
    if profile.holds_times:
        return "number"
    if profile.leading_zeros and not profile.fractions and not profile.dressed:
        return "category"
    if profile.dates and profile.is_mostly(profile.dates + profile.digit_dates):
        return "date"
    if len(profile.units) > 1 and not profile.numbers and profile.distinct <= ENOUGH_ROWS:
        return "category"  # Such as "1 low" and "2 high", or "1 month" and "2 years".
    if profile.is_mostly(profile.numbers + profile.dressed) or _is_measure(profile):
        return "number"
    return "text" if _is_text(profile) else "category"


def is_of_other_type(profile: Profile, kind: str) -> bool:
    """For a number or date column. A stray word is no other type: it is refused later, with its line."""
    fitting = (
        profile.dates + profile.digit_dates + (profile.no_dates if profile.digit_dates else 0)
        if kind == "date"
        else profile.numbers + profile.dressed + (profile.suffixed if len(profile.units) == 1 else 0)
    )
    return fitting < profile.filled and infer_type(profile) != kind


def is_mixture(profile: Profile) -> bool:
    return profile.numbers + profile.dates >= 0.1 * profile.filled and profile.words > 0


def loosely(key: str) -> str:
    """Without spacing, the width of letters and a final stop. Between letters, _ and - are spacing."""
    return re.sub(r"\s|(?<=[^\W\d])[-_](?=[^\W\d])", "", unicodedata.normalize("NFKC", key)).rstrip(".。")


def near_twins(profile: Profile) -> tuple[str, str] | None:
    """Two values that stay apart, and differ only in spacing, in the width of their letters or in a final stop."""
    first: dict[str, tuple[str, str]] = {}
    for text, key in zip(profile.examples, fold_categories(profile.examples), strict=True):
        loose = loosely(key)
        if first.setdefault(loose, (text, key))[1] != key:
            return first[loose][0], text
    return None


def _is_measure(profile: Profile) -> bool:
    """Numbers, although many cells are words: mostly fractions, or varied beside a placeholder or with one unit."""
    is_varied = profile.fractions > ENOUGH_ROWS or profile.distinct > ENOUGH_ROWS + PLACEHOLDERS
    has_placeholder = profile.numbers > 0 and len(profile.examples) <= PLACEHOLDERS
    has_one_unit = len(profile.units) == 1 and profile.is_mostly(profile.numbers + profile.suffixed)
    return is_varied and (has_placeholder or has_one_unit or 2 * profile.fractions > profile.filled)


def _is_text(profile: Profile) -> bool:
    if profile.uniqueness < 0.5 and (profile.distinct < 100 or profile.uniqueness < 0.05):
        return False
    words_per_cell = 1 + profile.spaces / profile.filled
    reads_as_phrases = words_per_cell >= 2.5 and 2 * profile.phrases > profile.filled >= ENOUGH_ROWS
    return words_per_cell >= 6 or reads_as_phrases or 2 * profile.unspaced_phrases > profile.filled >= ENOUGH_ROWS


@dataclass(frozen=True)
class Evidence:
    """One column, in each file that has it."""

    name: str
    train: list[Profile]
    test: list[Profile]

    @cached_property
    def learned(self) -> Profile:
        return Profile.of_all(self.train) if self.train else Profile()

    @cached_property
    def whole(self) -> Profile:
        return sum(self.test, self.learned)

    @cached_property
    def type(self) -> ColumnType:
        if self._holds_digit_dates() and not self.holds_codes:
            return "date"
        return "category" if self.holds_codes else self.written_type

    def _holds_digit_dates(self) -> bool:
        profile = self.whole
        if not profile.digit_dates or profile.digit_dates + profile.no_dates != profile.values:
            return False
        # Beside zeros, an amount or two may look like dates by chance.
        is_varied = profile.distinct > 2 * PLACEHOLDERS and profile.is_mostly(profile.numbers)
        return is_varied if profile.no_dates else self.written_type == "number"

    @cached_property
    def holds_codes(self) -> bool:
        """Whole numbers whose size means nothing."""
        profile, words = self.whole, words_of(self.name.replace("#", " no "))
        if self.written_type != "number" or profile.fractions or profile.dressed or profile.holds_times:
            return False
        if profile.long_integers:
            return not TIME_NAME.search(words)
        if PLACE_NAME.search(words):
            return bool(profile.numbers) and not MEASURE_NAME.search(words)
        is_postal = self.name == "CAP" and profile.most < 100_000  # Italy's. In small letters it is a limit.
        is_numbered = (NUMBER_NAME.search(words) or is_postal) and profile.least >= MANY_ROWS
        return bool(profile.numbers and (CODE_NAME.search(words) or is_numbered))

    @cached_property
    def written_type(self) -> ColumnType:
        """By the cells' form alone, in which a postal code is a number."""
        # Snapshots repeat their rows, which makes text look like a category over all files.
        largest = max(self.train or self.test, key=lambda profile: profile.filled)
        overall = infer_type(self.whole)
        return "text" if overall == "category" and largest.filled >= 100 and infer_type(largest) == "text" else overall

    @property
    def is_named_like_id(self) -> bool:
        return bool(ID_NAME.search(self.name)) or self._names_many_people()

    def _names_many_people(self) -> bool:
        return bool(PERSON_NAME.fullmatch(self.name)) and self.learned.distinct >= MANY_ROWS

    def reading(self, kind: ColumnType, notation: Notation = PLAINLY, held: Reading | None = None) -> Reading:
        """The order of day and month that `held` has settled holds."""
        profile, known = self.whole, held or Reading(name=self.name, type=kind)
        orders = {
            "day_first": _order(known.day_first, profile.only_day_first, profile.only_month_first),
            "dotted_day_first": _order(known.dotted_day_first, profile.dotted_day_first, profile.dotted_month_first),
        }
        words_only = kind != "number" and profile.words == profile.filled > 0
        fields = notation._asdict() | {"words_only": words_only} | (orders if kind == "date" else {})
        return known.model_copy(update=fields)

    def uselessness(self, kind: ColumnType, is_declared: bool) -> str | None:
        """Why the column is left out by default, if it is."""
        profile = self.learned
        if not profile.filled and (kind in ("number", "date") or not profile.missing_words or not profile.blanks):
            return EMPTY
        if profile.filled == profile.rows and _has_one_value(profile):
            return CONSTANT
        is_measure = kind == "number" and (profile.fractions > 0 or profile.holds_times)
        if is_declared or is_measure or kind in ("date", "text"):
            return None
        # A model would learn each recurring customer's label by heart, and be tested on the same customers.
        if self._names_many_people() and (kind == "category" or ID_NAME.search(self.name)):
            return IDENTIFIER
        if self._is_unique() and (kind == "category" or self.is_named_like_id):
            return IDENTIFIER
        return COUNTER if kind == "number" and self._is_counter() else None

    @property
    def labels_files(self) -> bool:
        """As a batch code does: each file has one value with a digit in it, which no other file has."""
        has_own_values = all(one.distinct == 1 for one in self.train) and self.learned.distinct == len(self.train)
        return has_own_values and all(re.search(r"\d", text) for text in self.learned.examples)

    def _is_unique(self) -> bool:
        if self.learned.filled < (3 if self.is_named_like_id else ENOUGH_ROWS):
            return False
        # A table that was loaded twice or three times has each identifier so often.
        may_recur = self.is_named_like_id and self.learned.distinct >= MANY_ROWS and self.type == "category"
        if self.learned.uniqueness >= NEARLY_UNIQUE / (3 if may_recur else 1):
            return True
        # Snapshots hold each identifier once per file.
        files = [profile for profile in self.train if profile.filled]
        is_telling = self.is_named_like_id or max(profile.filled for profile in files) >= MANY_ROWS
        return is_telling and all(profile.uniqueness >= NEARLY_UNIQUE for profile in files)

    def _is_counter(self) -> bool:
        return self.is_unbroken_counter or _counts(self.learned) or all(_counts(one) for one in self.train if one.rows)

    @property
    def is_unbroken_counter(self) -> bool:
        """Years are consecutive too, but they are few and do not start at 0 or 1."""
        consecutive = _is_consecutive(self.learned) or all(_is_consecutive(one) for one in self.train if one.rows)
        return consecutive and self._is_unique() and (self.learned.least in (0, 1) or self.learned.rows >= 500)


def _order(held: bool | None, day_first: int, month_first: int) -> bool | None:
    return bool(day_first) if held is None and bool(day_first) != bool(month_first) else held


def _has_one_value(profile: Profile) -> bool:
    if profile.values == profile.filled and profile.fractions:
        return profile.least == profile.most
    return profile.distinct == 1 and not profile.fractions


def _counts(profile: Profile) -> bool:
    """As a counter does after some rows were repeated or removed. By chance, so close numbers would often be equal."""
    if profile.numbers < max(ENOUGH_ROWS, NEARLY_ALL * profile.rows) or profile.uniqueness < NEARLY_ALL:
        return False
    are_years = YEARS[0] <= profile.least and profile.most <= YEARS[1]
    is_close = NEARLY_ALL * (profile.most - profile.least) < profile.numbers or 2 * profile.steps > profile.numbers
    return is_close and not are_years and (0 <= profile.least <= 2 or profile.numbers >= MANY_ROWS)


def _is_consecutive(profile: Profile) -> bool:
    return profile.numbers == profile.rows == profile.most - profile.least + 1
