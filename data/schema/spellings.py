"""What a column's cells leave open, settled over all files: the century of its dates, and the spelling of its codes."""

import re
from datetime import date

from tfx_linear.data.parsing.dates import NO_DATES, USUAL_FIRST_YEAR
from tfx_linear.data.parsing.typed_spellings import BOOLEANS, TRUTHS
from tfx_linear.data.schema.evidence import Evidence
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.personal import words_of
from tfx_linear.data.schema.profiles import Profile

_BIRTH_NAME = re.compile(r"birth|\b(dob|born|geb)\b|geburt|naissance|nacimiento|nascita|出生")


def completed(reading: Reading, evidence: Evidence) -> Reading:
    """What the reading has settled holds."""
    found: dict[str, object] = {}
    if reading.type == "category":
        found = {"digits": reading.digits or _digits(evidence.whole), "truths": reading.truths or _truths(evidence)}
    elif reading.type == "date":
        blanks = NO_DATES if evidence.whole.digit_dates and evidence.whole.no_dates else []
        found = {
            "first_year": reading.first_year or _first_year(evidence),
            "missing": list(dict.fromkeys([*reading.missing, *blanks])),
        }
    return reading.model_copy(update=found)


def _digits(profile: Profile) -> int:
    """Where one file has both 01 and 1, or 01 and 001, the zeros tell codes apart."""
    are_codes = profile.numbers == profile.filled > 0 and not profile.fractions
    return max(profile.code_widths, default=1) if are_codes and len(profile.code_widths) < 2 else 0


def _truths(evidence: Evidence) -> tuple[str, ...]:
    """The first file's pair, if no file has other values, or two words for one truth."""
    files = [*evidence.train, *evidence.test]
    for profile in files:
        meant = [TRUTHS.get(word) for word in {text.lower() for text in profile.examples}]
        if None in meant or len(set(meant)) < len(meant) or (profile.numbers and (meant or not profile.holds_bits)):
            return ()
    written = ({text.lower(): text for text in profile.examples} for profile in files)
    pairs = ((its[yes], its[no]) for its in written for yes, no in zip(*BOOLEANS, strict=True) if {yes, no} <= {*its})
    return next(pairs, ())


def _first_year(evidence: Evidence) -> int | None:
    """Years of two digits that run across 68 and 69 belong together, so the century turns in their widest gap."""
    if not (years := sorted(evidence.whole.short_years)):
        return None
    if _BIRTH_NAME.search(words_of(evidence.name)):
        return date.today().year - 99
    gaps = {later: later - earlier for earlier, later in zip([years[-1] - 100, *years], years, strict=False)}
    first = max(gaps, key=gaps.__getitem__)
    return USUAL_FIRST_YEAR if gaps[first] <= 2 * gaps[years[0]] else 1900 + (first - gaps[first] // 2) % 100
