"""Which declarations of a module an edit may change, so that no others are parsed or evaluated.

It searches their text, which is seven times as fast as parsing them. A false match only costs an evaluation.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from checker.common.patterns import regex
from checker.terraform.source.module import Module, is_override
from checker.terraform.syntax import parse_part
from checker.terraform.syntax.nodes import Block

FILES = "file()"
"""A made-up name for any file. Code that reads a file counts as mentioning it."""
_NAME = regex(r"(?<![\w.])(?:data\.)?[a-z][\w-]*+\.[\w-]+")
_READS_FILE = regex(r"\b(?:template)?file\w*\(|\bdata\s+\"(?:local_file|kubectl_path_documents)")
_OTHER_KINDS = ("provider", "terraform", "moved", "import", "removed", "check", "ephemeral", "action")


@lru_cache(maxsize=8192)
def names_in(text: str) -> frozenset[str]:
    """What some code may refer to, such as `var.size`, `module.eks` or `aws_iam_role.node`."""
    names = {name.replace("component.", "module.") for name in _NAME.findall(text)}
    return frozenset(names | {FILES} if _READS_FILE.search(text) else names)


@lru_cache(maxsize=512)
def blocks_in(module: Module) -> Mapping[str, Block]:
    """Every block but `locals`, by the name with which code refers to it."""
    return {
        **{f"var.{name}": block for name, block in module.variables.items()},
        **{f"{kind}.{name}": block for kind, blocks in module.resources.items() for name, block in blocks.items()},
        **{f"module.{name}": block for name, block in module.calls.items()},
        **{f"output.{name}": block for name, block in module.outputs.items()},
        **dict(_other_blocks(module)),
    }


def _other_blocks(module: Module) -> Iterator[tuple[str, Block]]:
    seen: Counter[str] = Counter()
    for text in module.texts.values():
        for block in parse_part(text).blocks:
            if block.kind in _OTHER_KINDS:
                name = ".".join((block.kind, *block.labels))
                seen[name] += 1
                yield (name if seen[name] == 1 else f"{name} #{seen[name]}"), block


@lru_cache(maxsize=512)
def _texts_in(module: Module) -> Mapping[str, str]:
    """An override file may add to any block, so its text counts as a part of each."""
    overrides = "".join(text.text for name, text in module.texts.items() if is_override(name))
    texts = {name: block.span.text + overrides for name, block in blocks_in(module).items()}
    return texts | {f"local.{name}": found.span.text for name in module.local_names if (found := module.local(name))}


@lru_cache(maxsize=512)
def rewritten(old: Module, new: Module) -> Collection[str]:
    """The declarations that are added, removed or edited."""
    if old is new:
        return ()
    before, after = _texts_in(old), _texts_in(new)
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


@lru_cache(maxsize=512)
def suspects(module: Module, changed: frozenset[str]) -> frozenset[str]:
    """The changed names, and every declaration that mentions one, however indirectly."""
    found, fresh = set(changed), set(changed)
    while fresh:
        texts = _texts_in(module).items()
        fresh = {name for name, text in texts if name not in found and not fresh.isdisjoint(names_in(text))}
        found |= fresh
    return frozenset(found)
