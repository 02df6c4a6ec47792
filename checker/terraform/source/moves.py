"""`moved`, `removed` and `import` blocks: what enters the state, and what becomes of an address in it."""

from __future__ import annotations

from functools import cache

from checker.graph.resource import instance_address, without_keys
from checker.terraform.addresses import split_modules, within
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import Module
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Block


class Moves:
    def __init__(self, top: ModuleInstance) -> None:
        self._top = top
        self._blocks = cache(_blocks_of)

    def new_address(self, address: str) -> str:
        """Each module on the way down may move what lies in it."""
        instance, rest = self._top, address
        while True:
            rest = self._moved_in(instance.module, rest)
            calls, _ = split_modules(rest)
            if not calls or calls[0][0] not in instance.module.calls:
                return within(instance.address, _with_implied_key(instance, rest))
            name, key = calls[0]
            child = instance.children(name).get(key)
            if child is None or rest == instance_address(f"module.{name}", key):
                return within(instance.address, rest)
            instance, rest = child, rest.removeprefix(instance_address(f"module.{name}", key) + ".")

    def is_forgotten(self, address: str) -> bool:
        """Whether a `removed` block of the root leaves it running."""
        for block in self._blocks(self._top.module, "removed"):
            lifecycle = block.body.blocks_of("lifecycle")
            keeps = bool(lifecycle) and _text(lifecycle[0], "destroy") == "false"
            if keeps and _after_prefix(address, _text(block, "from")) is not None:
                return True
        return False

    def is_imported(self, address: str) -> bool:
        """Keys are left out, since `to` may compute them."""
        targets = (without_keys(_text(block, "to")) for block in self._blocks(self._top.module, "import"))
        return without_keys(address) in targets

    def _moved_in(self, module: Module, address: str) -> str:
        pending = [(_text(block, "from"), _text(block, "to")) for block in self._blocks(module, "moved")]
        # Moves may form a chain, in any order. Each applies once.
        while move := next((move for move in pending if _moved(address, *move) is not None), None):
            address = _moved(address, *move) or address
            pending.remove(move)
        return address


def _blocks_of(module: Module, kind: str) -> list[Block]:
    return [block for source in module.sources for block in parse_file(source).blocks_of(kind)]


def _text(block: Block, argument: str) -> str:
    """In Terraform's JSON syntax, an address may be a string."""
    attribute = block.body.attributes.get(argument)
    return (block.literal(argument) or attribute.expression.span.text) if attribute else ""


def _moved(address: str, source: str, target: str) -> str | None:
    rest = _after_prefix(address, source)
    # With a key on either side, the block moves one instance and not all of them.
    if rest is None or (rest.startswith("[") and target.endswith("]")):
        return None
    return target + rest


def _after_prefix(address: str, prefix: str) -> str | None:
    rest = address.removeprefix(prefix)
    return rest if prefix and address.startswith(prefix) and rest[:1] in ("", ".", "[") else None


def _with_implied_key(instance: ModuleInstance, address: str) -> str:
    """Terraform moves an instance by itself when its resource gains or loses `count`."""
    bare = address.removesuffix("[0]")
    type_name, _, name = bare.rpartition(".")
    block = instance.module.resources.get(type_name, {}).get(name)
    if block is None or "for_each" in block.body.attributes:
        return address
    return f"{bare}[0]" if "count" in block.body.attributes else bare
