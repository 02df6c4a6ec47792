"""What the caller looks for, so that text which cannot be read is reported only when it may matter."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from msgspec import Struct


class NodeKinds(Struct, frozen=True):
    """How objects that declare nodes show in text."""

    kinds: tuple[str, ...]
    """Kinds that nothing else shares."""
    groups: tuple[str, ...]
    """API groups in which every object has to do with nodes."""
    value_keys: re.Pattern[str]
    """The keys under which charts usually take the settings of such objects."""

    def kind_in(self, text: str) -> str:
        """The kind that the text gives an object. An indented one counts only if the object has a version too."""
        if not any(kind in text for kind in self.kinds):
            return ""
        found = re.search(rf"""\bkind["']?: *["']?({self._alternatives})\b""", text)
        return self.top_kind_in(text) or (found[1] if found and self.have_version_in(text) else "")

    def top_kind_in(self, text: str) -> str:
        found = re.search(rf"""^\{{? ?["']?kind["']?: *["']?({self._alternatives})\b""", text, re.MULTILINE)
        return found[1] if found else ""

    def have_value_key_in(self, text: str) -> bool:
        """Whether YAML text has one of the keys near its top, with settings beneath it."""
        return bool(re.search(rf"^ {{0,4}}(?:{self.value_keys.pattern}):[ \t]*\r?$", text, re.MULTILINE | re.I))

    @property
    def _alternatives(self) -> str:
        return "|".join(self.kinds)

    def have_version_in(self, text: str) -> bool:
        groups = "|".join(map(re.escape, self.groups))
        return bool(re.search(rf"""apiVersion["']?: *["']?(?:{groups})/""", text))


class Words(Struct, frozen=True):
    products: Sequence[str]
    """The names of the charts and images that can change a verdict. They may hold `*`."""
    markers: Sequence[str]
    """What makes a text matter wherever it stands."""
    of_pods: Sequence[str]
    """A pod whose text has none of these is of no interest. They may hold `*`."""


class Interest:
    def __init__(self, nodes: NodeKinds, words: Callable[[], Words]) -> None:
        """`words` is called only when a file needs them."""
        self.nodes = nodes
        self._words = cache(words)

    @cached_property
    def pod_words(self) -> set[str]:
        """In lower case, and each cut to its longest stretch without `*`."""
        return {_longest_stretch(word.lower()) for word in (*self._words().of_pods, *self._words().markers)}

    def workload_in(self, text: str) -> str:
        """The first chart, image or marker that the text names; empty if it names none."""
        present = [name for name, stretch in self._products.items() if stretch in text]
        if present and (found := re.search(_product_pattern(present), text)):
            return found[1]
        return self.marker_in(text)

    def marker_in(self, text: str) -> str:
        return next((marker for marker in self._words().markers if marker in text), "")

    def is_named_in(self, text: str) -> bool:
        return bool(self.nodes.kind_in(text) or self.nodes.have_version_in(text) or self.workload_in(text))

    @cached_property
    def _products(self) -> dict[str, str]:
        return {name: _longest_stretch(name) for name in self._words().products}


def _longest_stretch(word: str) -> str:
    return max(word.split("*"), key=len)


def _product_pattern(products: Sequence[str]) -> str:
    """A name must stand where a chart or an image does, since `cert-manager.io/issuer` installs nothing."""
    names = (re.escape(name).replace(r"\*", r"[\w.-]{0,80}") for name in products)
    place = r"""(?:/|(?:image|repository|chart|name)["']?: *["']?)"""
    return rf"{place}({'|'.join(names)})(?![\w/-]|\.\w)"
