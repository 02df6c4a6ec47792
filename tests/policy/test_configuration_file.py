import codecs
from pathlib import Path

import pytest

from checker.config import Config, load_config
from checker.graph import InputError
from checker.graph.resource import address_matches
from checker.policy import load_rules


def configured(text):
    Path("hopcheck.toml").write_text(f"version = 1\n{text}")
    return load_config(Path())


def test_the_nearest_file_above_the_checked_path_is_read():
    Path("envs/prod").mkdir(parents=True)
    Path("envs/prod/plan.json").touch()
    configured('fail_on = "note"')
    assert load_config(Path("envs/prod/plan.json")).fail_on == "note"
    Path("envs/hopcheck.toml").write_text('version = 1\nfail-on = "warning"')
    assert load_config(Path("envs/prod")).fail_on == "warning"
    assert load_config(Path("envs/prod"), Path("hopcheck.toml")).fail_on == "note"


def test_the_search_stops_at_the_repository():
    configured('fail_on = "note"')
    Path("clone/.git").mkdir(parents=True)
    assert load_config(Path("clone")) == Config()


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "utf-8")]
)
def test_files_saved_on_windows(mark, encoding):
    Path("hopcheck.toml").write_bytes(mark + "version = 1\r\n\r\n[account]\r\nhop_limit = 2\r\n".encode(encoding))
    assert load_config(Path()).assumptions.account.hop_limit == 2


IGNORE = '[[ignores]]\nrule = "imds-disabled"\naddress = "*"\nreason = "r"\n'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\nfail_on = \n", 3, "not valid TOML"),
        ('exclude = ["a",', 2, "not valid TOML"),
        ('fail_om = "note"', 2, "unknown key `fail_om`; did you mean `fail_on`?"),
        ('fail_on = "warn"', 2, "did you mean `warning`?"),
        ('fail_on = "note"\nfail-on = "note"', 3, "one setting"),
        ('exclude = "a"', 2, "`exclude` must be a list"),
        ('exclude = [\n  "a", # "b" = [\n  1,\n]', 4, "must be text"),
        ('exclude = ["!a"]', 2, "cannot start with `!`"),
        ('baseline = """\nfail = 1\n"""\nfail = 1', 5, "unknown key `fail`"),
        ('policies = ["nowhere"]', 2, "`nowhere` does not exist"),
        ('[rules]\nimds-disabled = "off"\n"imds-disbled" = "off"', 4, "did you mean `imds-disabled`?"),
        ('[rules]\nimds-disabled = "off"\nimdsv1-enabled = "of"', 4, "did you mean `off`?"),
        ("[rules]\nimds-disabled = false", 3, "unknown `imds-disabled` value `false`"),
        ("[account]\nhop_limit = 0", 3, "a whole number from 1 up to 64"),
        ("\naccount.hop_limt = 1", 3, "did you mean `hop_limit`?"),
        ('roots = [\n  {path = "a", var_files = []},\n  {path = "b"},\n]', 4, "`var_files` is missing"),
        (IGNORE + IGNORE.replace("disabled", "disable"), 7, "did you mean `imds-disabled`?"),
        (IGNORE + 'expires = "soon"', 6, "must be a date"),
        (IGNORE + 'fail_on = "note"', 6, "belongs at the top of the file"),
        ('[[workloads]]\nname = "a"\nneeds = []\nnamespce = "b"', 5, "did you mean `namespace`?"),
        ('[[workloads]]\nname = "a"\nneeds = []\n[[workloads.tolerations]]\nefect = ""', 6, "did you mean `effect`?"),
    ],
)
def test_a_bad_configuration_names_its_line_and_cause(text, line, cause):
    with pytest.raises(InputError) as caught:
        load_rules(configured(text))
    assert str(caught.value).startswith(f"hopcheck.toml:{line}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize("text", ["", "version = 2\nnovelty = 1", 'version = "1"', "version = true"])
def test_the_format_version_is_checked_first(text):
    Path("hopcheck.toml").write_text(text)
    with pytest.raises(InputError, match=r"hopcheck.toml:1: .*format version"):
        load_config(Path())


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested"):
        configured(f"exclude = {'[' * 5000}{']' * 5000}")


def test_rule_selection_and_severities():
    text = '[rules]\nimdsv1-enabled = "off"\nimds-open-unneeded = "on"\nal2-end-of-life = "warning"'
    rules = {rule.id: rule for rule in load_rules(configured(text))}
    assert "imdsv1-enabled" not in rules
    assert rules["imds-open-unneeded"].severity == "note"
    assert (rules["al2-end-of-life"].severity, rules["al2-end-of-life"].escalation) == ("warning", None)


@pytest.mark.parametrize(
    ("pattern", "excluded", "kept"),
    [
        ("old", ["old", "old/a/main.tf"], ["older", "envs/old", "."]),
        ("./old/", ["old/main.tf"], ["new"]),
        ("envs/*/test", ["envs/a/test/x.tf"], ["envs/a/b/test", "envs"]),
        ("**/fixtures", ["fixtures", "a/b/fixtures/c"], ["a/fixtures2", "../fixtures"]),
        ("**/*.yaml", ["a.yaml", "a/b.yaml"], ["a/b.tf"]),
        ("*", ["a"], ["../a", "."]),
    ],
)
def test_excluded_paths(pattern, excluded, kept):
    config = configured(f'exclude = ["{pattern}"]')
    assert [path for path in excluded + kept if config.excludes(Path(path))] == excluded


def test_variable_files_are_relative_to_each_root():
    config = configured('[[roots]]\npath = "envs/*"\nvar_files = ["../all.tfvars", "env.tfvars"]')
    assert config.var_files_for(Path("envs/a")) == (Path.cwd() / "envs/all.tfvars", Path.cwd() / "envs/a/env.tfvars")
    assert config.var_files_for(Path("envs/a/nested")) == config.var_files_for(Path()) == ()


def test_workloads_keep_their_lines():
    (workload,) = configured('\n[[workloads]]\nname = "payments"\nneeds = ["credentials"]').assumptions.workloads
    assert (workload.span.line, workload.at("name").span.text) == (3, '"payments"')


@pytest.mark.parametrize(
    ("pattern", "address", "matches"),
    [
        ("a.b", 'a.b["x"]', True),
        ("a.b", "a.bc", False),
        ('a.b["x"]', 'a.b["x"]', True),
        ('a.b["x"]', 'a.b["y"]', False),
        ("a.b[0]", "a.b0", False),
        ("module.eks", "module.eks.a.b[0]", True),
        ('*["gpu-*"]*', 'module.n["gpu-1"].a.b', True),
    ],
)
def test_address_patterns(pattern, address, matches):
    assert address_matches(pattern, address) is matches
