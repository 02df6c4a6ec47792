"""Lists and counts as a sentence has them, and the word that a misspelt one stands for."""

from collections.abc import Iterable


def listed(words: Iterable[str], conjunction: str = "and", *, most: int | None = None) -> str:
    """Such as "a, b and c", with each word once. A list longer than `most` ends in "and 2 more"."""
    distinct = list(dict.fromkeys(words))
    if most is not None and len(distinct) > most:
        shown = most - 1
        distinct = [*distinct[:shown], f"{len(distinct) - shown} more"]
    if len(distinct) < 2:
        return "".join(distinct)
    return f"{', '.join(distinct[:-1])} {conjunction} {distinct[-1]}"


def count(number: int, noun: str) -> str:
    """Such as "1 error" or "2 errors"."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def nearest(name: str, names: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    spellings = {candidate.lower(): candidate for candidate in names}
    return next((spellings[match] for match in get_close_matches(name[:100].lower(), spellings, 1, cutoff)), None)
