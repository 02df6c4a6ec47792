import pytest
import yaml
from support import EXAMPLES, REPOSITORY

COMMIT = "git add . && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test"


@pytest.mark.needs("pre-commit")
def test_the_hook_stops_the_broken_change_and_lets_its_repair_through(checkout, tmp_path):
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    (hooks / ".pre-commit-hooks.yaml").write_bytes((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    revision = checkout.shell(f"git init -q >/dev/null && {COMMIT} && git rev-parse HEAD", cwd=hooks).stdout.strip()
    configuration = yaml.safe_load((EXAMPLES / "pre-commit" / ".pre-commit-config.yaml").read_bytes())
    [repo] = configuration["repos"]
    repo.update(repo=str(hooks), rev=revision)
    repo["hooks"][0]["language"] = "system"  # the installed hopcheck, so that the test needs no network
    (checkout.path / ".pre-commit-config.yaml").write_text(yaml.safe_dump(configuration))

    def run(staged):
        return checkout.shell(f"git add {staged} && pre-commit run", PRE_COMMIT_HOME=tmp_path / "cache")

    broken = run(".")
    assert broken.returncode == 1
    assert "error[imds-workload-breaks]" in broken.stdout

    checkout.shell(f"{COMMIT} && echo text > README.md").check_returncode()
    assert "Skipped" in run("README.md").stdout

    checkout.shell("hopcheck fix --write").check_returncode()
    assert "Passed" in run(".").stdout
