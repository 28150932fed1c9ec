"""The kinds of value that keys take, each with the words that describe it in an error."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic_core import PydanticCustomError

from tfx_linear.spec.urls import SCHEME, SQLITE, VARIABLE, Url, UrlParts, expanded

IN_OWN_WORDS = "in_own_words"  # A fault that must not quote its value, which may hold a secret.
STORE_SCHEMES = ("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs")
DATABASE_SCHEMES = ("postgresql", "postgres", "sqlite")


def needs(description: str) -> WrapValidator:
    """Report one fault in these words, in place of one per member of a union."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("needs", description) from None

    return WrapValidator(validate)


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _allow_exponent(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) and "e" in value.lower() else value
    except ValueError:
        return value


def _from_spec_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / os.path.expanduser(path)).resolve()


def _refuse_url(value: Any) -> Any:
    if isinstance(value, str) and SCHEME.match(value):
        advice = "Only data.path, data.test_path and push.path take a URL."
        raise PydanticCustomError(IN_OWN_WORDS, f"needs a path on a file system, and is a URL. {advice}")
    return value


def as_place(typed: str) -> Path | Url:
    """A variable at the start that is not set may stand for a URL. Only who reads from there needs it."""
    text = expanded(typed)
    if not (SCHEME.match(text) or VARIABLE.match(text)):
        return Path(text)
    return Path(unquote(text.removeprefix("file://"))) if text.startswith("file://") else Url.of(typed)


def _place(value: Any, info: ValidationInfo) -> Path | Url:
    if not isinstance(value, str | Url | os.PathLike):
        raise PydanticCustomError("needs", "a path or a URL")
    place = as_place(value) if isinstance(value, str) else value
    if not isinstance(place, Url):
        return _from_spec_folder(Path(place), info)
    if (scheme := UrlParts.of(expanded(place.text)).scheme) and scheme not in STORE_SCHEMES:
        advice = "A database goes under data.sql." if scheme in DATABASE_SCHEMES else "Copy the files first."
        advice = f"Write s3:// for {scheme}://." if scheme in ("s3a", "s3n") else advice
        known = "s3://, gs://, abfs:// or hdfs://"
        raise PydanticCustomError(IN_OWN_WORDS, f"needs a path or a URL with {known}, found {scheme}://. {advice}")
    return place


def _database(value: Any, info: ValidationInfo) -> Url:
    typed = str(value)
    text = expanded(typed)
    if text.startswith(SQLITE):  # Three slashes start a relative path, but many write an absolute one so.
        file = Path(text.removeprefix(SQLITE))
        places = [_from_spec_folder(file, info), "/" / file]
        return Url(f"{SQLITE}{next(filter(os.path.isfile, places), places[0])}")
    if not (VARIABLE.match(text) or text.startswith(("postgresql://", "postgres://"))):
        raise PydanticCustomError(IN_OWN_WORDS, "needs postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE")
    return Url.of(typed)


Name = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Location = Annotated[Path, AfterValidator(_from_spec_folder), needs("a path"), BeforeValidator(_refuse_url)]
Place = Annotated[Path | Url, PlainValidator(_place), PlainSerializer(str), WithJsonSchema({"type": "string"})]
DatabaseUrl = Annotated[Url, PlainValidator(_database), PlainSerializer(str), WithJsonSchema({"type": "string"})]
Count = Annotated[int, Field(ge=1), BeforeValidator(_allow_exponent), needs("a whole number of 1 or more")]
CountOrZero = Annotated[int, Field(ge=0, lt=2**32), needs("a whole number from 0 to 4294967295")]
Number = Annotated[float, Field(allow_inf_nan=False), needs("a number")]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), needs("a number above 0")]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), needs("a number of 0 or more")]
Fraction = Annotated[float, Field(gt=0, lt=1), needs("a number between 0 and 1")]
Character = Annotated[str, Field(min_length=1, max_length=1), needs("one character")]
Duration = Annotated[str, Field(pattern=r"^[1-9]\d*[hdw]$")]
Address = Annotated[str, Field(pattern=r"^\S+:\d{1,5}$"), needs("host:port")]
Size = Annotated[ByteSize, Field(gt=0), needs("a size such as 4GB"), WithJsonSchema({"type": ["string", "integer"]})]
Auto = Literal["auto"]
Metric = Literal[
    "accuracy", "log_loss", "auc", "precision", "recall", "f1", "mse", "rmse", "mae", "r2", "deviance", "d2", "gini"
]
