"""Keeps the settings' page and JSON schema true. Run this file with python to write them afresh."""

import json
import re
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from tallow.config.load import check_settings
from tallow.config.models import Settings
from tallow.config.schema import format_toml, known_fields, table_of

PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"
SCHEMA = PAGE.with_name("tallow.schema.json")
MARK = "<!-- The rest is written by: python tests/config/test_docs.py -->\n"


def current_page():
    fields = known_fields()
    lines = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.rstrip()]
    for table, table_field in fields.items():
        if not table_of(table_field):
            continue
        name = f"[{table}]" if table_field.default == () else table
        lines += ["", f"## `[{name}]`", "", table_field.description, ""]
        lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
        for name, field in table_of(table_field).model_fields.items():
            if not table_of(field):
                default = f"`{format_toml(field.default)}`"
                default = "not set" if field.default is None else default
                default = "required" if field.is_required() else default
                lines.append(f"| `{name}` | {default} | **{field.title}.** {field.description} |")
    return "\n".join(lines) + "\n"


class TomlSchema(GenerateJsonSchema):
    """TOML has no null, and a table's defaults are those of its keys."""

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        generated = super().default_schema(schema)
        if isinstance(generated.get("default"), dict | None):
            generated.pop("default", None)
        return generated


def current_schema():
    schema = Settings.model_json_schema(schema_generator=TomlSchema)
    return json.dumps({"$schema": TomlSchema.schema_dialect} | schema, indent=2) + "\n"


def test_the_schema_matches_the_models():
    assert SCHEMA.read_text(encoding="utf-8") == current_schema(), MARK


def test_the_tables_match_the_models():
    assert PAGE.read_text(encoding="utf-8") == current_page(), MARK


def test_the_examples_are_valid_settings(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    assert [problem for text in examples for problem in check_settings(tmp_path, text)] == []


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
    SCHEMA.write_text(current_schema(), encoding="utf-8")
