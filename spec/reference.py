"""The JSON Schema and the table of keys, both made from `keys.py`.

`python -m tfx_linear.spec.reference docs/spec.md` rewrites them.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfx_linear.spec.keys import Spec

SCHEMA_FILE = Path(__file__).with_name("schema.json")
TABLE_MARK = "<!-- The rest is generated: python -m tfx_linear.spec.reference docs/spec.md -->"
DERIVED_DEFAULTS = ("name", "output")


def json_schema() -> dict[str, Any]:
    schema = Spec.model_json_schema()
    for key in DERIVED_DEFAULTS:
        del schema["properties"][key]["default"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "tfx-linear spec"}


def key_table() -> str:
    schema = json_schema()
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_rows(schema, schema["$defs"], "")]) + "\n"


def _rows(section: dict[str, Any], definitions: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, key in section["properties"].items():
        options = key.get("anyOf", [key])
        inner = next((option["$ref"].rpartition("/")[2] for option in options if "$ref" in option), None)
        if "description" in key:
            default = key.get("default")
            shown = "" if default in (None, [], {}) else f"`{json.dumps(default).strip('"')}`"
            is_choice = all(option.get("type") == "null" for option in options[1:])
            choices = ", ".join(f"`{choice}`" for choice in options[0].get("enum", []) if is_choice)
            listed = f" One of {choices}." if choices and not key["description"].startswith(choices) else ""
            yield f"| `{prefix}{name}` | {shown} | {key['description'].replace('|', r'\|')}{listed} |"
        if inner:
            yield from _rows(definitions[inner], definitions, f"{prefix}{name}.")


if __name__ == "__main__":
    SCHEMA_FILE.write_text(json.dumps(json_schema(), indent=1) + "\n")
    page = Path(sys.argv[1])
    page.write_text(f"{page.read_text().partition(TABLE_MARK)[0]}{TABLE_MARK}\n\n{key_table()}")
