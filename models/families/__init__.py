"""One class per value of `model.type`."""

from tfx_linear.models.families import classification, regression  # noqa: F401
from tfx_linear.models.families.family import Family, family_of

__all__ = ["Family", "family_of"]
