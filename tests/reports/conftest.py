import pytest


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """Each test runs at the root of an empty repository."""
    root = tmp_path / "repository"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return root
