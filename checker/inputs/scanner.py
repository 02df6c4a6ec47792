"""Finds the sources under a folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import InputError
from checker.inputs.files import Files

TERRAFORM_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
TERRAGRUNT_FILE = "terragrunt.hcl"
TERRAGRUNT_FILES = (TERRAGRUNT_FILE, f"{TERRAGRUNT_FILE}.json")
STACK_FILE = "terragrunt.stack.hcl"
GENERATED_STACK = ".terragrunt-stack"
_DATA_SUFFIXES = (
    *(".yaml", ".yml", ".json"),
    *(".tpl", ".tftpl", ".tmpl", ".gotmpl", ".j2", ".jinja", ".jinja2", ".template", ".envsubst", ".yaml.in"),
)
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_TOOL_FOLDER = regex(r"\.(git|terraform|external_modules|tox|nox|direnv|history|.*(cache|venv).*)$")
"""Such a folder holds downloads or copies."""


class Scan(Struct):
    terraform: list[Path] = []
    """Folders with Terraform files."""
    terragrunt: list[Path] = []
    """Folders with a Terragrunt file."""
    stacks: list[Path] = []
    """Folders with a Terragrunt stack file."""
    data_files: list[Path] = []
    """YAML and JSON files and templates, which may be manifests."""
    hidden: list[Path] = []
    """Hidden folders that were left out and are not a known tool's."""
    errors: list[InputError] = []


def terraform_files(names: Iterable[str]) -> list[str]:
    """The files that Terraform reads. As in OpenTofu, `x.tofu` takes the place of `x.tf`."""
    found = [name for name in names if name.endswith(TERRAFORM_SUFFIXES) and not name.startswith(".")]
    shadowed = {".tf".join(name.rsplit(".tofu", 1)) for name in found if name.endswith((".tofu", ".tofu.json"))}
    return [name for name in found if name not in shadowed]


def scan(files: Files, top: Path, excludes: Callable[[Path], bool]) -> Scan:
    """Hidden folders are left out, and links to folders are not followed."""
    found = Scan()

    def enters(folder: Path) -> bool:
        if folder.name == GENERATED_STACK:
            # Its units are read from the stack's file, if that is there.
            return not (files.exists(folder.with_name(STACK_FILE)) or excludes(folder))
        if folder.name in _DEPENDENCY_FOLDERS or _TOOL_FOLDER.match(folder.name) or excludes(folder):
            return False
        if folder.name.startswith("."):
            found.hidden.append(folder)
            return False
        return True

    for folder, names in files.walk(top, enters, found.errors):
        if terraform_files(names):
            found.terraform.append(folder)
        if any(name in names for name in TERRAGRUNT_FILES):
            found.terragrunt.append(folder)
        if STACK_FILE in names:
            found.stacks.append(folder)
        data = (folder / name for name in names if name.endswith(_DATA_SUFFIXES) and not name.startswith("."))
        found.data_files += (path for path in data if not (path.name.endswith(TERRAFORM_SUFFIXES) or excludes(path)))
    return found
