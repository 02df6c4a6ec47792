"""Finds the sources under a folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import InputError
from checker.inputs.files import Files

TERRAFORM_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
VARIABLE_FILE_SUFFIXES = (".tfvars", ".tfvars.json")
TERRAGRUNT_FILE = "terragrunt.hcl"
TERRAGRUNT_FILES = (TERRAGRUNT_FILE, f"{TERRAGRUNT_FILE}.json")
STACK_FILE = "terragrunt.stack.hcl"
GENERATED_STACK = ".terragrunt-stack"
COMPONENT_SUFFIXES = (".tfcomponent.hcl", ".tfstack.hcl")
DEPLOYMENT_SUFFIX = ".tfdeploy.hcl"
_STACK_JSON_SUFFIXES = (".tfcomponent.json", ".tfstack.json", ".tfdeploy.json")
_DATA_SUFFIXES = (
    *(".yaml", ".yml", ".json"),
    *(".tpl", ".tftpl", ".tmpl", ".gotmpl", ".j2", ".jinja", ".jinja2", ".template", ".envsubst", ".yaml.in"),
)
_PROSE_TEMPLATE = regex(r"(?i)\.(md|markdown|rst|adoc|html?)\.(?!ya?ml$|json$)\w+$")
"""Such as a chart's `README.md.gotmpl`, whose examples are never applied."""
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
    components: list[Path] = []
    """Folders with the component files of a Terraform Stack."""
    stack_json_files: list[Path] = []
    """The files of a Terraform Stack that are written in JSON."""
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


def component_files(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.endswith(COMPONENT_SUFFIXES) and not name.startswith(".")]


def deployment_files(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.endswith(DEPLOYMENT_SUFFIX) and not name.startswith(".")]


def _is_data(name: str) -> bool:
    is_other = name.startswith(".") or name.endswith(TERRAFORM_SUFFIXES)
    return name.endswith(_DATA_SUFFIXES) and not is_other and not _PROSE_TEMPLATE.search(name)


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
        if component_files(names):
            found.components.append(folder)
        found.stack_json_files += (folder / name for name in names if name.endswith(_STACK_JSON_SUFFIXES))
        found.data_files += (folder / name for name in names if _is_data(name) and not excludes(folder / name))
    return found
