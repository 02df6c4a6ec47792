"""Imports run one way. docs/architecture.md has the reasons."""

import ast
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter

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

LAZY_IMPORTS = {
    "Where the program starts": "__init__ __main__",
    "Where source, observations or a base revision are first read": "engine.loading.inputs engine.run engine.analysis",
    "Where manifests are first read": "engine.loading.manifests eks.workloads.releases",
    "Where user data is first read": "eks.model eks.startups",
    "Where a patch or a GitHub summary is written": "engine.patching.offers cli.check",
    "In front of a slow library": """
        common.words cli.__init__ cli.console cli.observe reports.page config.finder inputs.package_data
        inputs.yaml_text policy.loader policy.paths policy.query kubernetes.kustomize_patches
        terraform.language.strings terraform.syntax.grammar terraform.language.functions.patterns
        eks.bootstrap.user_data eks.checks.toml_table_twice
    """,
}


@cache
def modules():
    return {
        ".".join(path.relative_to(REPOSITORY).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in PACKAGE.rglob("*.py")
    }


def runtime_imports(node):
    """Includes imports inside functions, and leaves out those that only the type checker reads."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not isinstance(node, ast.expr) and not (
        isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    ):
        for child in ast.iter_child_nodes(node):
            yield from runtime_imports(child)


def modules_imported_by(tree):
    for node in runtime_imports(tree):
        for alias in node.names:
            names = [f"{node.module}.{alias.name}", node.module] if isinstance(node, ast.ImportFrom) else [alias.name]
            files = [file for name in names for file in (name, f"{name}.__init__") if file in modules()]
            yield from files[:1]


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


def test_no_modules_import_each_other():
    imports = {name: set(modules_imported_by(tree)) for name, tree in modules().items()}
    assert set(TopologicalSorter(imports).static_order()) == set(imports)  # a CycleError names the modules


def test_only_the_listed_modules_import_inside_functions():
    lazy = {
        name.removeprefix("checker.")
        for name, tree in modules().items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef) and any(runtime_imports(function))
    }
    assert lazy == set(" ".join(LAZY_IMPORTS.values()).split())


def test_no_public_class_name_is_defined_twice():
    names = [
        name for path in PACKAGE.rglob("*.py") for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text("utf-8"))
    ]
    assert [name for name, uses in Counter(names).items() if uses > 1] == []
