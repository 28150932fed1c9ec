"""Columns that identify a person. However often their values recur, a model and its report must not hold them."""

import re
from collections.abc import Iterable

from tfx_linear.data.schema.profiles import Profile

FEWEST_PEOPLE = 6  # Under a header such as `customer`, fewer values are kinds of people: Small Business, Home Office.
SEVEN_DIGITS = 1e6

_ADDRESS_IN_TEXT = r'[^\s"(<]+@[^\s")>]+'
# Within a text: e-mail addresses, and seven digits or more. TensorFlow reads this pattern too.
CONTACT_DETAILS = rf"{_ADDRESS_IN_TEXT}|\d(?:[ .()/-]{{0,2}}\d){{6,}}"
_EMAIL = r"[^\s@<>,;]+@(?:[\w-]+\.)+[^\W\d_]{2,}"
_EMAILS = re.compile(rf"(?:{_EMAIL}|[^@<>]*<{_EMAIL}>)(?:[,; ].*@.*)?")
_PHONES = [
    r"\(?(?:\+|00(?=\d+[ .()-]))[1-9](?:[ .()/-]{0,2}\d){7,14}",  # +44 20 7946 0000
    r"(?:(?:00)?1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}",  # (212) 555-0100
    r"\(?0[1-9](?:[ .()/-]{0,2}\d){8,10}",  # 020 7946 0000
    r"1[3-9]\d[ -]\d{4}[ -]\d{4}",  # 138-0000-0000
]
_WRITTEN_NUMBER = re.compile(
    rf"(?i)(?:tel: ?)?(?:{'|'.join(_PHONES)})(?: ?(?:x|ext\.?) ?\d{{1,6}})?"
    r"|\d{3}-\d\d-\d{4}"  # A social security number.
    r"|[a-z]{2}\d\d(?: [a-z\d]{4}){2,7} [a-z\d]{1,4}"  # An IBAN, as it is printed.
    r"|\d{4}(?:[ -]\d{4}){3}"  # A payment card.
)
_WITHIN_PHRASE = re.compile(rf"@(?<=\w@)[\w-]+\.[^\W\d_]|[^\W\d_]:? (?:{'|'.join(_PHONES)}|\d{{10,11}})(?![\w-])")
# Headers of codes that may look like those numbers.
_THINGS = re.compile(r"\b(code|sku|part|product|item|model|serial|isbn|upc|ean|gtin|ndc|zip|fips|geoid|tract)\b")

_ROLE = (
    "(account holder|account manager|agent|applicant|assignee|attorney|author|beneficiary|borrower|buyer|cashier"
    "|claimant|client|contact|cust|customer|doctor|donor|driver|employee|guest|[a-z]*holder|host|insured|manager"
    "|member|owner|passenger|patient|payee|payer"
    "|person|physician|recipient|rep|representative|reviewer|sales ?(person|rep)|seller|sender|staff|student"
    "|subscriber|supervisor|teacher|technician|tenant|user)"
)
_WHOSE = rf"(({_ROLE}s?|alt|billing|business|emergency|home|mailing|office|personal|primary|shipping|work) ?)*"
_NUMBER = r" ?(id|no|nr|num|number)?( \d)?"
_NAME_HEADER = re.compile(
    rf"{_WHOSE}((family|first|full|given|last|legal|maiden|middle|nick|sur|user) ?name|forename|login)"
    rf"|(\w+ )?{_ROLE}( ?s)? ?name|name of (the )?{_ROLE}|(bill|billing|card|display|legal|ship|shipping)( to)? ?name"
    r"|name on (the )?card|(kunden|vor|nach)name|prénom|apellidos?|фио|фамилия|.*(姓名|氏名)"
)
_ROLE_HEADER = re.compile(rf"(\w+ )?{_ROLE}|\w+ed (by|to)")
_BARE_NAME_HEADER = re.compile("name|nom|nombre|nome|naam|имя")
_NUMBER_HEADER = re.compile(
    rf"{_WHOSE}((cell|mobile|tele)? ?phone|cell|mobile|tel|fax|msisdn|whats ?app|contact|telefon[eo]?|teléfono"
    r"|téléphone|телефон|ssn|social security|passport|iban|national (id|insurance)|tax id|driver ?s? licen[cs]e"
    rf"|(credit |debit )?card){_NUMBER}|.*(电话|手机|電話|身份证)(号|号码|番号)?"
)
_ADDRESS_HEADER = re.compile(rf"{_WHOSE}((street|ip|mac) ?)?(address|addr)( line)?( ?1)?|(\w+ )?ip")
_NAME_WORD = r"[^\W\d_]+(?:['’-][^\W\d_]+)*[.,]{0,2}"
_FULL_NAME = re.compile(rf"{_NAME_WORD}(?: {_NAME_WORD}){{1,4}}|[\u4e00-\u9fff\uac00-\ud7a3]{{2,4}}")
_NO_PERSON = re.compile(rf"(?i)\b({_ROLE}s?|co|company|corp|dealer|gmbh|group|inc|llc|ltd|plc|team)\b")


def is_personal(name: str, profile: Profile) -> bool:
    """By the values where they tell, and else by the header together with values that fit it."""
    header = words_of(name)
    if _has_only_strays(header, profile):
        return False
    # Each example counts once, so that a common placeholder does not hide the rest.
    found = [_is_identifier(text, header, profile.distinct) for text in profile.examples]
    words = (profile.filled - profile.numbers - profile.dates) * sum(found) / max(len(found), 1)
    return 2 * (words + _identifying_numbers(header, profile)) >= profile.filled > 0


def without_strays(name: str, values: Iterable[str]) -> list[str]:
    """A category's values, less those that are plainly a person's, or that hold such a one among other words."""
    header = words_of(name)
    return [value for value in values if not (_is_plainly_personal(value, header) or _WITHIN_PHRASE.search(value))]


def masked(message: str) -> str:
    """For a page that is handed around."""
    return re.sub(f'{_ADDRESS_IN_TEXT}|"(?:{_WRITTEN_NUMBER.pattern.removeprefix("(?i)")})"', "(withheld)", message)


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _has_only_strays(header: str, profile: Profile) -> bool:
    """Most rows hold one of several ordinary values, and the others can be told by theirs and left out one by one."""
    others = [text for text in profile.examples if not _is_plainly_personal(text, header)]
    if len(others) < 2 or any(_is_identifier(text, header, profile.distinct) for text in others):
        return False
    return 2 * profile.rows_with(others) > profile.filled and not _identifying_numbers(header, profile)


def _is_plainly_personal(text: str, header: str) -> bool:
    return bool(_EMAILS.fullmatch(text) or (_WRITTEN_NUMBER.fullmatch(text) and not _THINGS.search(header)))


def _identifying_numbers(header: str, profile: Profile) -> int:
    if _NUMBER_HEADER.fullmatch(header) and not profile.fractions and profile.total >= SEVEN_DIGITS * profile.numbers:
        return profile.numbers
    return 0 if _THINGS.search(header) else profile.phones


def _is_identifier(text: str, header: str, distinct: int) -> bool:
    if _is_plainly_personal(text, header):
        return True
    if _NUMBER_HEADER.fullmatch(header) and sum(map(str.isdigit, text)) >= 6:
        return True
    if _ADDRESS_HEADER.fullmatch(header):
        return any(map(str.isdigit, text))
    if _NAME_HEADER.fullmatch(header):
        return not _NO_PERSON.search(text)
    may_be_name = distinct >= FEWEST_PEOPLE and (_BARE_NAME_HEADER.fullmatch(header) or _ROLE_HEADER.fullmatch(header))
    return bool(may_be_name and _FULL_NAME.fullmatch(text) and not _NO_PERSON.search(text))
