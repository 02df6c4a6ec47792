import pytest
from support.workloads import check, release

REPORTS = 'name = "reports"\nneeds = ["credentials"]\n'


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ('match = { charts = ["reprots"] }', "reports matches no chart, add-on, image or label in the checked files"),
        ('cluster = "shpo"', "reports is for the cluster shpo, which is not in the checked files"),
        (
            'match = { charts = ["reports"] }\ncluster = "shpo"',
            "reports is for the cluster shpo, which is not in the checked files",
        ),
        ('match = { charts = ["reports"] }', None),
        ('match = { charts = ["reports"] }\nwhen = { values = ["enabled"] }', None),
        ('cluster = "shop"', None),
    ],
)
def test_an_entry_that_matches_nothing_is_reported(project, entry, reason):
    project.write("hopcheck.toml", f"version = 1\n\n[[workloads]]\n{REPORTS}{entry}")
    unused = check(project, release("reports"))["unused_suppressions"]
    assert [(each["reason"], each["location"]["line"]) for each in unused] == ([(reason, 3)] if reason else [])
    if reason:
        assert reason in " ".join(project.run("check").stdout.split())
