"""The declarations of one module, with override files merged in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from checker.common.words import nearest
from checker.graph import InputError, SourceFile, Span
from checker.inputs.files import Files, is_in_package
from checker.inputs.scanner import terraform_files
from checker.terraform.syntax import parse_part
from checker.terraform.syntax.nodes import Attribute, Block, Body

_LABEL_COUNTS = {"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1, "locals": 0}
_UNREAD_KINDS = ("terraform", "moved", "import", "removed", "check", "ephemeral", "action", "language", "symbols")
"""The other blocks that Terraform or OpenTofu takes at the top of a file."""


class Module:
    def __init__(self, directory: Path, texts: Mapping[str, Span]) -> None:
        """`texts` are its files, by name."""
        self.directory = directory
        self.texts = texts
        self.resources: dict[str, dict[str, Block]] = defaultdict(dict)
        """By type, then name. A data source's type starts with `data.`."""
        self.calls: dict[str, Block] = {}
        self.variables: dict[str, Block] = {}
        self.outputs: dict[str, Block] = {}
        self.providers: list[Block] = []
        self._settings: list[Block] = []
        self._locals: dict[str, Block] = {}
        self._repeated_locals: dict[Block, tuple[str, Block, Block]] = {}
        for name in sorted(texts, key=is_override):
            body = parse_part(texts[name])
            for attribute in body.attributes.values():
                raise InputError(attribute.span, f'"{attribute.name}" is set outside any block')
            for block in body.blocks:
                self._take(block, is_override(name))

    @classmethod
    def read(cls, files: Files, directory: Path) -> Module:
        names = terraform_files(files.names(directory))
        return cls(directory, {name: files.source(directory / name).whole for name in names})

    @cached_property
    def sources(self) -> list[SourceFile]:
        return list(dict.fromkeys(text.file for text in self.texts.values()))

    @cached_property
    def is_built_in(self) -> bool:
        """Whether it is one of the package's stand-ins, with no file of the user's added."""
        return all(is_in_package(source.path) for source in self.sources)

    @property
    def has_backend(self) -> bool:
        settings = (block for block in self._settings if "backend" in block.span.text or "cloud" in block.span.text)
        return any(inner.kind in ("backend", "cloud") for block in settings for inner in block.body.blocks)

    @property
    def local_names(self) -> Collection[str]:
        return self._locals

    def local(self, name: str) -> Attribute | None:
        block = self._locals.get(name)
        if block in self._repeated_locals:
            repeated, *blocks = self._repeated_locals[block]
            first, second = (each.body.attributes[repeated].span for each in blocks)
            raise InputError(second, f"local.{repeated} is already defined at {first}", hint="remove one of the two")
        return block.body.attributes.get(name) if block else None

    def declarations(self) -> set[str]:
        managed = ((kind, names) for kind, names in self.resources.items() if not kind.startswith("data."))
        return {f"{kind}.{name}" for kind, names in (*managed, ("module", self.calls)) for name in names}

    def _take(self, block: Block, overrides: bool) -> None:
        if block.kind in _LABEL_COUNTS:
            self._declare(block, overrides)
        elif block.kind == "terraform":
            self._settings.append(block)
        elif block.kind not in _UNREAD_KINDS and block.span.file.owned:
            raise _unknown_kind(block)

    def _declare(self, block: Block, overrides: bool) -> None:
        kind, labels = block.kind, block.labels
        if len(labels) != _LABEL_COUNTS[kind]:
            raise InputError(block.span, f"a {kind} block takes {_LABEL_COUNTS[kind]} labels, not {len(labels)}")
        if kind == "provider":
            self.providers.append(block)
        elif kind == "locals":
            self._declare_locals(block, overrides)
        else:
            table = {"module": self.calls, "variable": self.variables, "output": self.outputs}.get(kind)
            if table is None:
                table = self.resources[labels[0] if kind == "resource" else f"data.{labels[0]}"]
            earlier = table.get(labels[-1])
            if earlier and overrides:
                block = _override(earlier, block)
            elif earlier and kind in ("resource", "module"):
                # A folder of snippets repeats names freely, so this is a fault only once a verdict needs the block.
                table[f"{labels[-1]} at {block.span}"] = _Duplicate(block, earlier)
                return
            elif earlier and _are_both_owned(earlier, block):
                block = _Duplicate(block, earlier)
            table[labels[-1]] = block

    def _declare_locals(self, block: Block, overrides: bool) -> None:
        for name in block.attribute_names:
            earlier = self._locals.get(name)
            if earlier and not overrides and _are_both_owned(earlier, block):
                self._repeated_locals[earlier] = self._repeated_locals[block] = name, earlier, block
            self._locals[name] = block


def _are_both_owned(earlier: Block, later: Block) -> bool:
    """A name in a stand-in need not be one that the real module has, so the user's may repeat it."""
    return earlier.span.file.owned and later.span.file.owned


def _unknown_kind(block: Block) -> InputError:
    meant = nearest(block.kind, [*_LABEL_COUNTS, *_UNREAD_KINDS])
    hint = f'did you mean "{meant}"?' if meant else "`terraform validate` explains it further"
    return InputError(block.span, f'Terraform has no block of the kind "{block.kind}"', hint=hint)


def block_name(block: Block) -> str:
    """The kind of block that a nested block makes, also when it is `dynamic`."""
    return block.labels[0] if block.kind == "dynamic" and block.labels else block.kind


class _Duplicate(Block):
    """A block whose name is taken. Reading its body is an error, but its `source` can still be looked at."""

    def __init__(self, block: Block, earlier: Block) -> None:
        def refuse() -> Body:
            raise InputError(block.span, f"{block.kind} {'.'.join(block.labels)} is already declared at {earlier.span}")

        super().__init__(block.kind, block.labels, block.span, refuse)
        self._block = block

    @property
    def attribute_names(self) -> Collection[str]:
        return self._block.attribute_names

    def literal(self, name: str) -> str | None:
        return self._block.literal(name)


def is_override(file_name: str) -> bool:
    stem = file_name.removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")


def _override(base: Block, override: Block) -> Block:
    """An argument replaces the one of the same name, and a nested block all of its kind. `lifecycle` merges."""

    def merge() -> Body:
        replaced = {block_name(block) for block in override.body.blocks} | set(override.body.attributes)
        kept = [block for block in base.body.blocks if block_name(block) not in replaced]
        lifecycle = base.body.blocks_of("lifecycle")
        added = [
            _override(lifecycle[0], block) if lifecycle and block.kind == "lifecycle" else block
            for block in override.body.blocks
        ]
        return Body(base.body.attributes | override.body.attributes, kept + added)

    return Block(base.kind, base.labels, base.span, merge)
