"""Matches the name of an environment with a name that the code uses."""

from collections.abc import Sequence

from checker.topology.stages import stages_in


def namesake(environment: str, names: Sequence[str]) -> str | None:
    """The same name, else the only one of the same stage: `production` for `prod`."""
    if environment in names:
        return environment
    stages = stages_in([environment])
    fitting = [name for name in names if stages and stages_in([name]) == stages]
    return fitting[0] if len(fitting) == 1 else None
