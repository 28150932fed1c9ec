"""The kinds of value that keys take, each with the words that describe it in an error."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic_core import PydanticCustomError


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


Name = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Location = Annotated[Path, AfterValidator(_from_spec_folder), needs("a path")]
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
