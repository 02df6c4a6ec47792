import shutil

import pytest
from support.standins import TEMPLATES, calls, read_verdicts, summary

from checker.engine.reporting.results import result_of
from checker.engine.request import Request
from checker.engine.run import analyse

CALLS = calls()
VERDICTS = read_verdicts()


@pytest.mark.parametrize(("name", "release"), CALLS)
def test_a_stand_in_gives_the_real_modules_verdicts(name, release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TEMPLATES, tmp_path / TEMPLATES.name)
    (tmp_path / "main.tf").write_text(CALLS[name, release])
    result = result_of(analyse(Request(paths=["."])), with_fixes=False)
    assert summary(result) == VERDICTS[name, release]
