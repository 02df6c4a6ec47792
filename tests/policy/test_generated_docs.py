import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from checker.config import load_config
from checker.policy import load_rules

REPOSITORY = Path(__file__).resolve().parents[2]
DOCS = REPOSITORY / "docs"


def validator(name):
    schema = json.loads((DOCS / "schemas" / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_generated_pages_tables_schemas_and_the_picture_are_current(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "scripts" / "docs")
    files = runpy.run_path(str(REPOSITORY / "scripts" / "docs" / "generate.py"))["generated"]()
    stale = [path.name for path, text in files.items() if not path.exists() or path.read_text("utf-8") != text]
    assert stale == [], "run python scripts/docs/generate.py"
    assert set((DOCS / "rules").glob("*.md")) <= set(files)


def test_the_policy_schema_accepts_every_shipped_rule_and_no_misspelt_one():
    policies = validator("policy")
    paths = [*REPOSITORY.glob("policies/*.yaml"), *REPOSITORY.glob("examples/policies/*.yaml")]
    assert len(paths) > 14
    for path in paths:
        rule = yaml.safe_load(path.read_text())
        policies.validate(rule)
        assert not policies.is_valid(rule | {"selct": ""})


@pytest.mark.parametrize("block", re.findall(r"```toml\n(.*?)```", (DOCS / "configuration.md").read_text(), re.DOTALL))
def test_each_documented_configuration_loads_and_fits_the_schema(block):
    text = block if block.startswith("version") else f"version = 1\n{block}"
    for folder in ("envs/prod", "gitops/prod", "tools/stand-ins/node-group"):
        Path(folder).mkdir(parents=True)
    Path("hopcheck.toml").write_text(text)
    assert load_rules(load_config(Path()))
    data = json.loads(json.dumps(tomllib.loads(text), default=str))
    validator("config").validate(data)
    assert not validator("config").is_valid(data | {"exlude": []})
