"""The real programs that some tests run. `.ci/install-tools` installs them."""

import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest

SCRIPTS = sysconfig.get_path("scripts")
PATH = os.pathsep.join((SCRIPTS, os.environ.get("PATH", "")))


def find(name):
    if name == "terraform-provider-aws":
        return aws_provider()
    return shutil.which(name, path=PATH)


def aws_provider():
    """Tests download nothing, so Terraform's settings must name a folder with the provider, and no registry."""
    settings = Path(os.environ.get("TF_CLI_CONFIG_FILE", ""))
    text = settings.read_text() if settings.is_file() else ""
    if re.search(r"\b(direct|network_mirror)\s*\{", text):
        return None
    mirrors = re.findall(r'filesystem_mirror\s*\{\s*path\s*=\s*"(.*?)"', text)
    return next((folder for mirror in mirrors for folder in Path(mirror).glob("*/hashicorp/aws")), None)


def require(name, config):
    """Returns the program's path. Without it the test is skipped, or fails under `--require-tools`."""
    missing = pytest.fail if config.getoption("require_tools") else pytest.skip
    return find(name) or missing(f"{name} is missing: run .ci/install-tools, then `. .tools/env`")
