"""One class per value of `model.type`. Each file is imported here, so that a new one needs no other change."""

from importlib import import_module
from pkgutil import iter_modules

from tfx_linear.models.families.family import Family, family_of

__all__ = ["Family", "family_of"]

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
