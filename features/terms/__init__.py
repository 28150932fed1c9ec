"""One file per kind of term. Each is imported here, so that a new file needs no other change."""

from importlib import import_module
from pkgutil import iter_modules

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
