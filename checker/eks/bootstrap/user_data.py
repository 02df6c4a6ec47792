"""User data as a format and a list of parts, however it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from checker.common.caching import cached_method
from checker.eks.bootstrap.layers import decoded
from checker.eks.bootstrap.shell import Command, Script
from checker.eks.bootstrap.text import PlacedText, joined
from checker.graph import HOLE, Graph, InputError, Resource, Unknown, Value
from checker.inputs.yaml_text import documents

if TYPE_CHECKING:
    from checker.eks.bootstrap.mime import Defect
    from checker.eks.model import Boot

Format = Literal["empty", "mime", "script", "cloud-config", "node-config", "toml", "powershell", "other"]
NODE_CONFIG = "application/node.eks.aws"
SHELL_SCRIPT = "text/x-shellscript"
CLOUD_CONFIG = "text/cloud-config"

_FORMATS: tuple[tuple[Format, str], ...] = (
    ("script", r"\A\s*(?:#!|#cloud-boothook)"),
    ("cloud-config", r"\A\s*(?:## template: jinja\s*)?#cloud-config"),
    ("mime", r"(?i)\A\s*(?:[\w-]+:.*\n[ \t]*){0,5}content-type:\s*multipart/"),
    ("powershell", r"(?i)<powershell>"),
    ("node-config", r"""(?m)^[ \t{]*["']?(?:apiVersion["']?: *["']?node\.eks\.aws|kind["']?: *["']?NodeConfig)"""),
    ("toml", r"(?m)^[ \t]*\[*settings[.\]]"),
)
_BARE_TYPES = {"script": SHELL_SCRIPT, "cloud-config": CLOUD_CONFIG, "node-config": NODE_CONFIG}
_PRINTERS = ("echo", "printf", "logger")


class Part:
    """A MIME part, or the whole of user data that has none."""

    def __init__(self, content_type: str, content: Value, *, is_nested: bool = False) -> None:
        self.content_type = content_type
        """In lower case and without parameters; `HOLE` if it is unknown."""
        self.content = content
        self.is_nested = is_nested
        """It lies in an archive within the archive, which cloud-init opens and nodeadm does not."""
        self.text = PlacedText(content)

    @cached_property
    def format(self) -> Format | None:
        """What its content looks like, whatever its type says."""
        return format_of(self.text.string)

    @property
    def is_node_config(self) -> bool:
        """Whether nodeadm reads it."""
        return self.content_type == NODE_CONFIG and not self.is_nested

    @cached_property
    def shell(self) -> Shell | None:
        """The commands that it holds."""
        if self.content_type == NODE_CONFIG:
            return None
        if self.content_type == CLOUD_CONFIG or self.format == "cloud-config":
            return Shell(PlacedText(joined(_cloud_config_as_shell(self.content), self.content)))
        is_typed = self.content_type.startswith((SHELL_SCRIPT, "text/cloud-boothook"))
        if self.format == "script" or (self.format in ("other", None) and (is_typed or not self.content_type)):
            return Shell(self.text)
        return None


class Shell:
    """A script, with the places of its words."""

    def __init__(self, text: PlacedText) -> None:
        self.text = text
        self.script = Script(text.string)

    @cached_property
    def code(self) -> str:
        """The script with comments and mere messages blanked out, so that offsets still hold."""
        messages = (command for command in self.script.calls(*_PRINTERS) if _only_prints(command))
        characters = list(self.text.string)
        for start, end in (*self.script.comments, *((command.start, command.end) for command in messages)):
            characters[start:end] = " " * (end - start)
        return "".join(characters)


class UserData(Struct, kw_only=True, dict=True):
    text: PlacedText
    """All of it, decoded."""
    format: Format | None
    """None when it starts with an unknown piece."""
    parts: tuple[Part, ...] = ()
    defect: Defect | None = None
    """What is wrong with its MIME."""
    config: Resource | None = None
    """The `cloudinit_config` that renders it."""

    @property
    def shells(self) -> list[Shell]:
        return [part.shell for part in self.parts if part.shell]

    @cached_property
    def is_whole(self) -> bool:
        """No unknown piece could be a part, a command or a key of its own."""
        texts = (self.text, *(part.text for part in self.parts), *(shell.text for shell in self.shells))
        has_open_type = any(HOLE in part.content_type for part in self.parts)
        return self.format is not None and not has_open_type and not any(text.open_holes for text in texts)

    # Each part may ask about all the others, so these two answers are cached.
    @cached_method
    def mentions(self, pattern: str) -> bool:
        """Whether any script matches, outside its comments and messages."""
        return any(re.search(pattern, shell.code) for shell in self.shells)

    @cached_method
    def holds(self, pattern: str) -> bool:
        """Whether any part matches, anywhere."""
        return any(re.search(pattern, part.text.string) for part in self.parts)


def format_of(text: str) -> Format | None:
    if not text.strip():
        return "empty"
    if text.lstrip().startswith(HOLE):
        return None
    return next((name for name, pattern in _FORMATS if re.search(pattern, text)), "other")


def read_user_data(boot: Boot) -> UserData:
    if boot.parts:
        return _of_parts([Part(_media_type(kind), content) for kind, content in boot.parts], boot.parts[0][1])
    value = decoded(boot.user_data)
    rendered = boot.graph and _of_cloudinit_config(boot.graph, boot, value)
    return rendered or _of_text(PlacedText(value))


def _of_text(text: PlacedText) -> UserData:
    found = format_of(text.string)
    if found == "empty":
        return UserData(text=text, format=found)
    if found != "mime":
        return UserData(text=text, format=found, parts=(Part(_BARE_TYPES.get(found or "", ""), text.whole),))
    from checker.eks.bootstrap.mime import read_archive  # the email package is slow to import

    archive = read_archive(text.string)
    parts = (Part(s.content_type, decoded(text.cut(s.start, s.end)), is_nested=s.is_nested) for s in archive.sections)
    return UserData(text=text, format=found, parts=tuple(parts), defect=archive.defect)


def _of_parts(parts: list[Part], like: Value, config: Resource | None = None) -> UserData:
    lines = (piece for part in parts for piece in (part.content, Value("\n")))
    return UserData(text=PlacedText(joined(lines, like)), format="mime", parts=tuple(parts), config=config)


def _of_cloudinit_config(graph: Graph, boot: Boot, value: Value) -> UserData | None:
    """The data source's own arguments say more than its result: they have lines, and are known before it is read."""
    if value.parts or len(value.refs) != 1 or (isinstance(value.data, Unknown) and value.data.variables):
        return None
    config = graph.get(value.refs[0].address)
    if config is None or not config.type.endswith("cloudinit_config"):
        return None
    blocks = (config.before if boot.is_before else config.values).at("part")
    parts = [Part(_media_type(block.at("content_type")), decoded(block.at("content"))) for block in blocks.elements]
    # A plan lists every reference of a conditional, so a known result overrules them.
    fragments = (fragment for part in parts for fragment in part.content.known_fragments)
    if not parts or (value.text is not None and not all(fragment in value.text for fragment in fragments)):
        return None
    return _of_parts(parts, value, config)


def _media_type(content_type: Value) -> str:
    return content_type.known_text.partition(";")[0].strip().lower() or "text/plain"


def _cloud_config_as_shell(content: Value) -> Iterator[Value]:
    """The pieces of a script that does what a cloud-config's files and commands do."""
    try:
        config = next(iter(documents(content)), Value({}))
    except InputError:
        return
    for file in config.at("write_files").elements:
        yield from (Value("cat > "), file.at("path"), Value(" <<'END OF FILE'\n"))
        yield from (decoded(file.at("content")), Value("\nEND OF FILE\n"))
    for command in (*config.at("bootcmd").elements, *config.at("runcmd").elements):
        for word in command.elements:
            yield from (Value("'"), word, Value("' "))
        if not command.elements:
            yield command
        yield Value("\n")


def _only_prints(command: Command) -> bool:
    is_computed = any(f.is_computed and not f.variable for word in command.words for f in word.fragments)
    return not (command.is_piped or is_computed or any(not word.text.isdigit() for word in command.redirections))
