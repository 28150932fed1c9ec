"""What every section of a spec shares: it is strict, frozen, and checked against its rules."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, ValidationInfo, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from tfx_linear.spec.document import Key
from tfx_linear.spec.rules import Faults, Values, given, no_rules

BROKEN_RULE = "broken_rule"


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, serialize_by_alias=True, hide_input_in_errors=True
    )
    rules: ClassVar[Callable[[Values], Faults]] = no_rules

    @model_validator(mode="wrap")
    @classmethod
    def _obey_rules(cls, values: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        # JSON is what we stored, as in a model's card. It must load, whatever rules there were when it was written.
        is_new = info.mode == "python" and isinstance(values, Mapping)
        broken = [_fault(BROKEN_RULE, key, text, values) for key, text in cls.rules(given(values))] if is_new else []
        if not broken:
            return handler(values)
        faults = []
        try:
            handler(values)
        except ValidationError as error:
            faults = [_fault(e["type"], e["loc"], e["msg"], e["input"], e.get("ctx")) for e in error.errors()]
        raise ValidationError.from_exception_data(cls.__name__, faults + broken)


def _fault(kind: str, key: Key, text: str, found: Any, context: dict[str, Any] | None = None) -> InitErrorDetails:
    return InitErrorDetails(type=PydanticCustomError(kind, text, context), loc=key, input=found)
