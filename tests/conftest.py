import os

import pytest
from support import Project
from support.tools import require


def pytest_addoption(parser):
    parser.addoption("--require-tools", action="store_true", help="Fail a test whose program is missing.")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): runs these real programs")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for name in marker.args:
            require(name, item.config)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, with none of the variables by which a CI system or a user steers the command."""
    steering = ("TF_", "GITHUB_", "CI_", "GITLAB_", "FORCE_COLOR", "NO_COLOR", "COLUMNS")
    for name in [name for name in os.environ if name.startswith(steering)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOPCHECK_DEBUG", "1")
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)
