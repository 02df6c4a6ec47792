import subprocess
import sys

import pytest

from checker.terraform.syntax import grammar

TABLES = {"rules": [], "states": [{"NAME": 1}], "starts": {}}


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Counts the builds of an install that has no tables for its grammar."""
    made = []
    monkeypatch.setattr(grammar, "file_name", lambda: "tables-other.json")
    monkeypatch.setattr(grammar, "build", lambda: made.append(1) or TABLES)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return made


def test_missing_tables_are_built_once_for_each_user(builds, tmp_path):
    assert grammar.load() == grammar.load() == TABLES
    assert len(builds) == 1
    assert [path.name for path in (tmp_path / "cache/hopcheck").iterdir()] == ["tables-other.json"]


@pytest.mark.parametrize("damage", [lambda text: "", lambda text: text[:-9], lambda text: text.replace(":1}", ":2}")])
def test_damaged_tables_are_built_again(builds, tmp_path, damage):
    grammar.load()
    path = tmp_path / "cache/hopcheck/tables-other.json"
    path.write_text(damage(path.read_text()))
    assert grammar.load() == TABLES
    assert len(builds) == 2


def test_a_cache_that_cannot_be_written_is_done_without(builds, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert grammar.load() == TABLES


def test_a_relative_cache_folder_is_ignored(builds, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for variable in ("XDG_CACHE_HOME", "LOCALAPPDATA", "HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, "relative")
    assert grammar.load() == TABLES
    assert list(tmp_path.iterdir()) == []


def test_built_tables_match_the_stored_ones_in_shape():
    built, stored = grammar.build(), grammar.load()
    assert sorted(map(list, built["rules"])) == sorted(map(list, stored["rules"]))
    assert len(built["states"]) == len(stored["states"])


def test_parsing_imports_neither_lark_nor_hcl2():
    grammar.load()
    program = (
        "import sys, pathlib, checker.graph, checker.terraform.syntax as syntax\n"
        "syntax.parse_file(checker.graph.SourceFile(pathlib.Path('a.tfvars'), 'a = 1'))\n"
        "print(sorted({'lark', 'hcl2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
