"""Regular expressions and globs that are compiled when first used.

A usual run needs few of them, and compiling all of them on import would be a tenth of its time.
"""

import re
from fnmatch import fnmatchcase
from typing import Any, cast


class _Deferred:
    def __init__(self, text: str, flags: int) -> None:
        self.pattern = text
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)  # so that the next use costs nothing
        return found


def regex(text: str, flags: int = 0) -> re.Pattern[str]:
    """Use it through its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Deferred(text, flags))


def matches_glob(text: str, glob: str) -> bool:
    """As `fnmatchcase`. A glob is compiled only if the text starts with its literal part."""
    literal = re.split(r"[*?[]", glob, maxsplit=1)[0]
    return text == glob if literal == glob else text.startswith(literal) and fnmatchcase(text, glob)
