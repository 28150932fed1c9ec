"""Map the top-level folders into the namespace package tfx_linear. All else is in pyproject.toml."""

from setuptools import find_packages, setup

FOLDERS = ["estimators", "pipeline", "components", "checks", "serving", "features", "data", "models", "store", "spec"]

setup(
    packages=[f"tfx_linear.{name}" for name in find_packages(include=[f"{folder}*" for folder in FOLDERS])],
    package_dir={f"tfx_linear.{folder}": folder for folder in FOLDERS},
    package_data={"": ["py.typed", "bundled/*", "bundled/*/*", "templates/*", "*.json"]},
)
