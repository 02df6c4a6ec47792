"""The words that make a file relevant. A file that cannot be parsed is reported only if it has one."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from msgspec import Struct

from checker.common.patterns import regex

NODES_NAME = regex(r"(?i)node.?(?:pool|class)|karpenter.(?:node|provisioner)")
"""Matches the name of a chart, its folder or a remote base that probably holds node classes."""


class NodeKinds(Struct, frozen=True):
    """How to spot objects that declare nodes in unparsed text."""

    kinds: tuple[str, ...]
    """Kinds that only node objects have."""
    groups: tuple[str, ...]
    """API groups whose objects are all about nodes."""
    value_keys: re.Pattern[str]
    """The keys under which charts usually take the settings of such objects."""

    def kind_in(self, text: str) -> str:
        """The node kind that the text declares. An indented `kind` counts only with a matching `apiVersion`."""
        if not any(kind in text for kind in self.kinds):
            return ""
        found = re.search(rf"""\bkind["']?: *["']?({"|".join(self.kinds)})\b""", text)
        return self.top_kind_in(text) or (found[1] if found and self.have_version_in(text) else "")

    def top_kind_in(self, text: str) -> str:
        found = re.search(rf"""^\{{? ?["']?kind["']?: *["']?({"|".join(self.kinds)})\b""", text, re.MULTILINE)
        return found[1] if found else ""

    def have_value_key_in(self, text: str) -> bool:
        """Whether YAML text has one of the keys near its top, with settings beneath it."""
        return bool(re.search(rf"^ {{0,4}}(?:{self.value_keys.pattern}):[ \t]*\r?$", text, re.MULTILINE | re.I))

    def have_version_in(self, text: str) -> bool:
        groups = "|".join(map(re.escape, self.groups))
        return bool(re.search(rf"""apiVersion["']?: *["']?(?:{groups})/""", text))


class Words(Struct, frozen=True):
    products: Sequence[str]
    """The names of the charts and images that can change a verdict. They may hold `*`."""
    markers: Sequence[str]
    """Words that make a text relevant wherever they appear."""
    of_pods: Sequence[str]
    """A pod whose text has none of these is irrelevant. They may hold `*`."""


class Interest:
    def __init__(self, nodes: NodeKinds, words: Callable[[], Words]) -> None:
        """`words` is called only when a file needs them."""
        self.nodes = nodes
        self._words = cache(words)

    @cached_property
    def pod_words(self) -> set[str]:
        """In lower case, and each cut to its longest part without `*`."""
        return {_longest_literal(word.lower()) for word in (*self._words().of_pods, *self._words().markers)}

    def workload_in(self, text: str) -> str:
        """The first chart, image or marker that the text names; empty if it names none."""
        present = [name for name, literal in self._products.items() if literal in text]
        if present and (found := re.search(_product_pattern(present), text)):
            return found[1]
        return self.marker_in(text)

    def marker_in(self, text: str) -> str:
        return next((marker for marker in self._words().markers if marker in text), "")

    def is_named_in(self, text: str) -> bool:
        return bool(self.nodes.kind_in(text) or self.nodes.have_version_in(text) or self.workload_in(text))

    @cached_property
    def _products(self) -> dict[str, str]:
        return {name: _longest_literal(name) for name in self._words().products}


def _longest_literal(word: str) -> str:
    return max(word.split("*"), key=len)


def _product_pattern(products: Sequence[str]) -> str:
    """A name counts only in the position of a chart or an image, since `cert-manager.io/issuer` installs nothing."""
    names = (re.escape(name).replace(r"\*", r"[\w.-]{0,80}") for name in products)
    place = r"""(?:/|(?:image|repository|chart|name)["']?: *["']?)"""
    return rf"{place}({'|'.join(names)})(?![\w/-]|\.\w)"
