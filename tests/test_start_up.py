"""Slow imports are left out of a usual run, and what the build stores changes no result."""

import json
import subprocess
import sys

from checker.common.strategies import STRATEGIES
from checker.inputs import package_data


def test_a_plan_is_checked_without_the_slow_imports(project):
    slow = {"lark", "hcl2", "rich", "regex", "urllib3", "jsonpath_ng"}
    slow |= {
        "checker.terraform.language",
        "checker.terraform.syntax",
        "checker.terraform.source",
        "checker.account.reader",
        "checker.kubernetes.argo",
        "checker.eks.bootstrap.user_data",
    }
    program = "import json, sys, checker; checker.render(checker.check('plan.json')); print(json.dumps([*sys.modules]))"
    project.copy("al2023-ebs-csi", source=False)
    imported = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert slow.intersection(imported) == set()


def test_manifests_are_checked_without_the_modules_that_windows_lacks(project):
    project.write("account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: app}\n")
    program = "import sys; sys.modules.update(resource=None, fcntl=None); import checker; checker.check('.')"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_result_is_the_same_without_the_store(project, monkeypatch):
    stored = project.copy("al2023-ebs-csi").check("plan.json")
    monkeypatch.setattr(package_data, "_stored", dict)
    assert project.check("plan.json") == stored


def test_advice_needs_nothing_that_writes_a_patch():
    modules = {f"checker.fixes.{strategy.advice.partition(':')[0]}" for strategy in STRATEGIES.values()}
    program = f"import sys, checker.engine.patching.offers, {', '.join(modules)}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {
        "checker.edits.changes",
        "checker.fixes.context",
        "checker.terraform.language",
        "checker.terraform.syntax.parser",
    }.isdisjoint(imported)
