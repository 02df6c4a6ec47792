import random

import pytest
from support.policy import judged, load, outcome, policy, template

from checker.graph import InputError, Lazy, Value, unknown, wrap
from checker.policy import judge, query

LATER = unknown("it is computed at apply")


def where(test):
    return f"$.resources[?(@.type == 'aws_launch_template' && ({test}))]"


@pytest.mark.parametrize(
    ("test", "values", "expected"),
    [
        ("@.values.a == 'x'", {"a": "x"}, "fires"),
        ("@.values.a == 'x'", {"a": "y"}, "quiet"),
        ("@.values.a != 'x'", {}, "fires"),
        ("@.values.a == 2", {"a": "2"}, "fires"),
        ("@.values.a == '2'", {"a": 2}, "fires"),
        ("@.values.a == true", {"a": "true"}, "fires"),
        ("@.values.a == true", {"a": 1}, "quiet"),
        ("@.values.a == 1", {"a": True}, "quiet"),
        ("@.values.a == false", {}, "quiet"),
        ("@.values.a > 9", {"a": "10"}, "fires"),
        ("@.values.a < 1.5", {"a": 1}, "fires"),
        ("@.values.a < 1", {}, "quiet"),
        ("@.values.a >= '1.30'", {"a": "1.9"}, "quiet"),
        ("@.values.a >= '1.30'", {"a": "1.31"}, "fires"),
        ("@.values.a > @.values.b", {"a": 10, "b": 9}, "fires"),
        ("@.values.a < @.values.b", {"a": 1.25, "b": 1.5}, "fires"),
        ("@.values.a == @.values.b", {"a": 1, "b": LATER}, "unknown"),
        ("@.values.a =~ '^pro'", {"a": "prod"}, "fires"),
        ("@.values.a =~ '^pro'", {"a": "nonprod"}, "quiet"),
        ("@.values.a", {"a": 0}, "fires"),
        ("@.values.a", {"a": False}, "quiet"),
        ("!@.values.a", {"a": "false"}, "fires"),
        ("@.values.a", {"a": unknown("it is an id", present=True)}, "fires"),
        ("@.values.a.`len` > 1", {"a": [1, 2]}, "fires"),
        ("@.values.a.`len` == 0", {}, "fires"),
        ("@.values.a.`len` == 0", {"a": LATER}, "unknown"),
        ("@.values.a[-1] == 2", {"a": [1, 2]}, "fires"),
        ("@.values.a[-3] == 2", {"a": [1, 2]}, "quiet"),
        ("@.values.a[*] == 2", {"a": [1, LATER, 2]}, "fires"),
        ("@.values.a[*] == 2", {"a": [1, LATER]}, "unknown"),
        ("@.values.a.b == 2", {"a": [{"b": 1}, {"b": 2}]}, "fires"),
        ("@.values.a[?(@.b == 2)]", {"a": [{"b": 1}]}, "quiet"),
        ("@.values.a[?(@.b == 2)]", {"a": [{"b": LATER}]}, "unknown"),
        ("@.values.a[?(@.b == 2)]", {"a": LATER}, "unknown"),
        ("!@.values.a[?(@.b == 2)]", {"a": []}, "fires"),
        ("@.values.tags['k8s.io/role'] == 'node'", {"tags": {"k8s.io/role": "node"}}, "fires"),
        ("@.values.a.b.c == 1", {"a": LATER}, "unknown"),
        ("@.values.a == 1 || @.values.b == 1", {"a": LATER, "b": 1}, "fires"),
        ("@.values.a == 1 || @.values.b == 1", {"a": LATER, "b": 2}, "unknown"),
        ("@.values.a == 1 && @.values.b == 1", {"a": LATER, "b": 2}, "quiet"),
        ("@.values.a == 1 && @.values.b == 1", {"a": LATER, "b": 1}, "unknown"),
    ],
)
def test_filters(test, values, expected):
    assert outcome(values, select=where(test)) == expected


@pytest.mark.parametrize(
    ("condition", "passing", "failing"),
    [
        ({"equals": 1}, [1, "1", 1.0], [2, None, True]),
        ({"equals": False}, [False, "false"], [True, None, 0]),
        ({"one_of": ["a", 2]}, ["a", "2"], ["b", None]),
        ({"none_of": ["a"]}, ["b", None], ["a"]),
        ({"at_least": 2, "at_most": 3}, [2, "3"], [1, 4, None, "many"]),
        ({"at_least": "1.30"}, ["1.30", "1.100"], ["1.4"]),
        ({"at_least": 1.30}, ["1.30", "1.31"], ["1.29"]),
        ({"at_most": "1.30"}, ["1.30", "1.30.0", "1.4"], ["1.31"]),
        ({"matches": "^gp"}, ["gp3"], ["io2", None]),
        ({"set": True}, [0, False, "a", [1]], [None, "", [], {}]),
        ({"set": False}, [None, "", []], [0, "a"]),
        ({"equals": "gp3", "optional": True}, ["gp3", None, ""], ["gp2"]),
    ],
)
def test_conditions(condition, passing, failing):
    rules = load(policy(require=[{"path": "values.a", **condition}]))

    def found(value):
        return [judgement.undetermined for judgement in judge(rules, {"resources": [template({"a": value})]})]

    assert [found(value) for value in passing] == [[]] * len(passing)
    assert [found(value) for value in failing] == [[False]] * len(failing)
    assert found(LATER) == [True]


@pytest.mark.parametrize("values", [{}, {"disk": None}, {"disk": []}, {"disk": [{}]}, {"disk": [{"ebs": []}]}])
@pytest.mark.parametrize("path", ["values.disk[*].ebs[*].encrypted", "values.disk.ebs.encrypted"])
def test_a_missing_block_fails_however_it_is_spelled(values, path):
    assert outcome(values, require=[{"path": path, "equals": True}]) == "fires"


def test_a_requirement_on_filtered_elements_holds_when_there_are_none():
    require = [{"path": "values.disk[?(@.kind == 'ebs')].encrypted", "equals": True}]
    assert outcome({"disk": [{"kind": "local"}]}, require=require) == "quiet"
    assert outcome({"disk": [{"kind": "ebs"}]}, require=require) == "fires"


def test_a_sure_failure_wins_over_an_unknown():
    assert outcome({"a": [LATER, 2]}, require=[{"path": "values.a[*]", "equals": 1}]) == "fires"


def test_an_open_filter_does_not_matter_when_the_requirements_hold():
    keys = {"select": where("@.values.a == 1"), "require": [{"path": "values.b", "equals": 1}]}
    assert outcome({"a": LATER, "b": 1}, **keys) == "quiet"
    assert outcome({"a": LATER, "b": 2}, **keys) == "unknown"


def test_an_unknown_value_is_reported_with_its_reason():
    found = judged({"a": LATER}, require=[{"path": "values.a", "equals": 1}])
    assert found.severity == "warning"
    assert "values.a is unknown" in found.message
    assert "it is computed at apply" in found.explanation.notes[0].text


def test_a_policy_says_what_unknown_means():
    assert judged({"a": LATER}, select=where("@.values.a"), unknown="fail").severity == "error"
    assert judged({"a": LATER}, select=where("@.values.a"), unknown="pass") is None


def random_test(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["@.values.{} == 1", "@.values.{} != 2", "!@.values.{}", "@.values.{} > 1"]).format(
            rng.choice("abc")
        )
    return f"({random_test(rng, depth - 1)} {rng.choice(['&&', '||'])} {random_test(rng, depth - 1)})"


def test_a_verdict_given_despite_an_unknown_holds_for_every_value():
    rng = random.Random(8)
    for _ in range(25):
        rules = load(policy(select=where(random_test(rng, 3))))
        known = {"b": rng.choice([None, 1, 2]), "c": rng.choice([None, 1, 2])}
        blind, *seeing = (judge(rules, {"resources": [template(known | {"a": a})]}) for a in (LATER, None, 1, 2))
        assert (blind and blind[0].undetermined) or all(bool(found) == bool(blind) for found in seeing)


def test_only_the_values_that_a_rule_names_are_evaluated():
    read = []
    values = Value(Lazy(["a", "b"], lambda name: read.append(name) or Value(2)))
    assert outcome(values, require=[{"path": "values.a", "equals": 1}]) == "fires"
    assert read == ["a"]


def test_escalation():
    keys = {"severity": "note", "escalate": {"when": "@.values.a > 1", "to": "error"}}
    assert [judged({"a": a}, **keys).severity for a in (1, 2, LATER)] == ["note", "error", "note"]


def test_messages():
    message = "{name}: {values.a}, {values.b[*].c}, {values.d}, {values.e} {{sic}}"
    found = judged({"a": True, "b": [{"c": 1}, {"c": 2}], "d": LATER}, message=message)
    assert found.message == "nodes: true, 1, 2, unknown, unset {sic}"


@pytest.mark.parametrize(
    "values",
    [
        {"a": wrap("hunter2").marked(sensitive=True)},
        {"a": wrap({"hunter2": "hunter2"}).marked(sensitive=True)},
        {"a": {"user_data": "hunter2"}},
        {"a": [{"master_password": "hunter2"}]},
        {"a": "#!/bin/sh\nexport X=hunter2"},
        {"a": '{"x": "hunter2"}'},
        {"a": "postgres://app:hunter2@db/app"},
    ],
)
def test_a_secret_is_judged_and_never_shown(values):
    found = judged(values, message="{values.a} {values}", require=[{"path": "values.a", "set": False}])
    assert "hunter2" not in repr((found.message, found.explanation, found.affected))


def test_a_rule_reveals_its_types():
    (rule,) = load(policy(select="$.resources[?(@.type == 'a' && @.name || @.type == 'b')][?(@.values.x)]"))
    assert rule.resource_types == {"a", "b"}


def test_assignments_are_paths_within_the_values():
    (rule,) = load(policy(fix={"set": {"values.metadata_options[0].http_tokens": "required", "values.tags.a": 1}}))
    assert rule.assignments == ((("metadata_options", 0, "http_tokens"), "required"), (("tags", "a"), 1))


def test_a_regular_expression_cannot_hang_the_run(monkeypatch):
    monkeypatch.setattr(query, "MATCH_SECONDS", 0.02)
    with pytest.raises(InputError, match=r"rule.yaml:\d+: this regular expression takes too long"):
        judged({"a": "a" * 200 + "!"}, require=[{"path": "values.a", "matches": "^(a|aa)+$"}])


@pytest.mark.parametrize(
    ("test", "fires"),
    [("@.runs_al2", False), ("@.pods_reach_imds", False), ("@.hop_limit", True)]
    + [(f"@.verdict == '{verdict}'", verdict == "workload-breaks") for verdict in ("workload-breaks", "reachable")],
)
def test_a_plain_selection_finds_the_same_as_one_that_needs_the_library(project, test, fires):
    project.copy("al2023-ebs-csi")
    found = []
    for select in (f"$.nodes[?({test})]", f"$.nodes[?( {test} )]"):
        project.write("rules/mine.yaml", policy(select=select, message="{hop_limit}"))
        found.append([each for each in project.check("--policies", "rules")["findings"] if each["rule"] == "mine"])
    assert (len(found[0]), found[0]) == (fires, found[1])
