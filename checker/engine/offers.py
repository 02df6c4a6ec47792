from collections.abc import Sequence

from checker.engine.analysis import Analysis
from checker.engine.secrets import Secrets
from checker.policy import Judgement
from checker.result import Fix


def offers(analysis: Analysis, judgements: Sequence[Judgement], secrets: Secrets) -> list[tuple[Fix, ...]]:
    return [() for _ in judgements]
