"""Imports run one way. docs/architecture.md has the reasons."""

import ast
import re
from collections import Counter

import pytest
from support import REPOSITORY

PACKAGE = REPOSITORY / "checker"
MAY_IMPORT = {
    "common": "",
    "graph": "",
    "result": "graph",
    "fleet": "result",
    "inputs": "graph",
    "community": "graph inputs",
    "account": "graph inputs",
    "terraform": "graph inputs",
    "kubernetes": "graph inputs",
    "eks": "graph inputs account kubernetes",
    "config": "graph inputs result eks terraform",
    "topology": "graph inputs terraform kubernetes eks config",
    "policy": "graph inputs result config eks",
    "edits": "graph inputs result terraform",
    "fixes": "graph inputs account result terraform kubernetes eks policy edits",
    "engine": "graph inputs account result terraform kubernetes eks config topology policy edits fixes fleet",
    "reports": "graph inputs result fleet",
    "publish": "graph inputs result reports",
    "cli": "graph inputs account result config policy engine reports publish fleet",
}


def imported_by(name):
    for path in (*(PACKAGE / name).rglob("*.py"), *PACKAGE.glob(f"{name}.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (
                (prefix + alias.name for alias in node.names) if isinstance(node, ast.Import | ast.ImportFrom) else ()
            )


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT) - {"result", "fleet"}


@pytest.mark.parametrize(("name", "allowed"), MAY_IMPORT.items())
def test_imports_run_one_way(name, allowed):
    used = {module.split(".")[1] for module in imported_by(name) if module.startswith("checker.")}
    assert used - {name, "version", "common", "community", *allowed.split()} == set()


def test_no_public_class_name_is_defined_twice():
    names = [
        name for path in PACKAGE.rglob("*.py") for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text("utf-8"))
    ]
    assert [name for name, uses in Counter(names).items() if uses > 1] == []
