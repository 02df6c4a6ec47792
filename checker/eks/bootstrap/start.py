"""A node source's parsed user data, and the lines that findings about it point to."""

from __future__ import annotations

import re
from functools import cached_property

from checker.common.patterns import regex
from checker.eks.bootstrap.bootstrap_call import BootstrapCall, bootstrap_calls
from checker.eks.bootstrap.layers import decoded
from checker.eks.bootstrap.node_config import NodeConfig, read_node_config
from checker.eks.bootstrap.shell import Command
from checker.eks.bootstrap.text import PlacedText, name_span
from checker.eks.bootstrap.user_data import Shell
from checker.eks.model import Boot, Imds, NodeSource
from checker.eks.symptoms import symptom_text
from checker.graph import HOLE, Span, Value

IMDS_ADDRESS = regex(r"169\.254\.169\.254|fd00:ec2::254|//instance-data\b")
_OTHER_INSTALLERS = r"nodeadm|kubeadm|\bk3s\b|\brke2\b|nodeup"
_IMAGE_ARGUMENTS = ("image_id", "ami_id", "ami_image_id")
_USER_DATA_ARGUMENTS = ("user_data", "user_data_base64", "userdata_override_base64")
_DOWNLOADERS = ("curl", "wget", "git", "s3cmd", "scp")
_INTERPRETERS = regex(r"(?:ba)?sh|source|\.|eval|python[\d.]*|ansible.*|chef.*|puppet|salt.*|cfn-init")
_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/etc/eks/", "/opt/aws/bin/")


class NodeStartup:
    def __init__(self, node: NodeSource, boot: Boot, imds: Imds | None) -> None:
        self.node = node
        self.boot = boot
        self.requires_token = imds is not None and imds.tokens.value == "required"
        self.user_data = boot.content
        self.group = node.module_group

    @property
    def earlier(self) -> NodeStartup | None:
        """How the same nodes started before the change."""
        node = self.node
        return NodeStartup(node, node.boot_before, node.before) if node.boot_before else None

    @property
    def has_eks_image(self) -> bool:
        """kOps installs Kubernetes on a plain image."""
        return not self.node.traits.bootstrap_program

    @property
    def is_family_doubtful(self) -> bool:
        return self.boot.is_family_assumed or not (self.boot.merged_by or self.boot.is_stock_image)

    @property
    def join_symptom(self) -> str:
        if self.node.traits.is_managed_group:
            return symptom_text("group-fails-to-join")
        return symptom_text("never-appear")

    @cached_property
    def configs(self) -> list[NodeConfig]:
        return [read_node_config(part) for part in self.user_data.parts if part.is_node_config]

    @property
    def kubelet_flags(self) -> list[tuple[NodeConfig, Value]]:
        return [(each, flag) for each in self.configs for flag in each.body.at("spec", "kubelet", "flags").elements]

    @cached_property
    def calls(self) -> list[tuple[Shell, BootstrapCall]]:
        return [(shell, call) for shell in self.user_data.shells for call in bootstrap_calls(shell.script)]

    @cached_property
    def may_join_by_script(self) -> bool:
        """A script names a program that joins nodes, or runs code that hopcheck cannot read."""
        for part in self.user_data.parts:
            if "include" in part.content_type or part.text.string.startswith("#include"):
                return True
            # A part that is not a plain script may contain a script in a form that hopcheck does not read.
            is_other = part.format not in ("script", "toml") and not part.is_node_config
            if is_other and re.search(_OTHER_INSTALLERS, part.text.string):
                return True
        return self.user_data.mentions(_OTHER_INSTALLERS) or self.runs_unseen_code

    @property
    def runs_unseen_code(self) -> bool:
        return any(map(_runs_unseen_code, self.user_data.shells))

    @property
    def image_place(self) -> Span | None:
        return self._argument(_IMAGE_ARGUMENTS) or self.boot.image_span or self.node.image_span

    @property
    def user_data_place(self) -> Span | None:
        """The argument that holds the user data, else the choice of image."""
        own = self.boot.parts[-1][1] if self.boot.parts else self.boot.user_data
        return (
            name_span(own.span)
            or self._argument((*_USER_DATA_ARGUMENTS, *_IMAGE_ARGUMENTS))
            or name_span(self.image_place)
        )

    def argument_place(self, name: str) -> Span | None:
        """Where the user passes an argument to the module, which may be far from where its value is written."""
        if self.group is None:
            return None
        block = self.group.call.span if self.group.is_shared(name) and self.group.shared.is_given else self.node.span
        value = self.group.argument(name)
        if block and value.span and block.covers(value.span):
            return name_span(value.span)
        return _argument_in(block, name) or name_span(value.span) or name_span(self.node.span)

    def _argument(self, names: tuple[str, ...]) -> Span | None:
        """Where the template or the module's entry sets one of these arguments. A bare reference has no span."""
        template = self.node.template
        block = template.span if template and template.span and template.span.file.owned else self.node.span
        return next(filter(None, (_argument_in(block, name) for name in names)), None)

    def place(self, text: PlacedText, start: int, end: int) -> Span | None:
        """Where the user wrote a word of the user data, or else the argument that holds the user data."""
        if span := text.span(start, end):
            return span
        # A plan's text has no lines, but the module's arguments do.
        word = text.string[start:end]
        for argument in self.argument_texts:
            if (found := argument.string.find(word)) >= 0 and (span := argument.span(found, found + len(word))):
                return span
        return self.user_data_place

    def place_of_word(self, text: PlacedText, word: str) -> Span | None:
        found = text.string.find(word)
        return self.place(text, found, found + len(word)) if found >= 0 else self.user_data_place

    @property
    def argument_names(self) -> tuple[str, ...]:
        return self.group.user_data_names if self.group else ()

    @cached_property
    def argument_texts(self) -> list[PlacedText]:
        return [text for name in self.argument_names for text in self.texts_of(name)]

    def texts_of(self, name: str) -> list[PlacedText]:
        """What a module's argument holds: a string, a list of strings, or a list of parts."""
        value = self.group.argument(name) if self.group else None
        if value is None or not value.is_given:
            return []
        strings = (element.at("content") if element.entries else element for element in value.elements or [value])
        return [PlacedText(_decoded_if_text(string)) for string in strings]


def _decoded_if_text(string: Value) -> Value:
    """A lone word such as `true` is valid base64 too."""
    inner = decoded(string)
    return string if inner.is_unknown and string.text is not None else inner


def _argument_in(block: Span | None, name: str) -> Span | None:
    if block is None or not block.file.owned or name not in block.text:
        return None
    return next((key.span for key in block.file.syntax.keys(block) if key.name == name), None)


def is_modules_own(text: PlacedText, offset: int) -> bool:
    """Whether a word was written by the author of a downloaded module."""
    span = text.piece_at(offset).span
    return span is not None and not span.file.owned


def _runs_unseen_code(shell: Shell) -> bool:
    commands = shell.script.commands
    if any(HOLE in command.name or (command.is_piped and command.name in ("bash", "sh")) for command in commands):
        return True
    first = next((command.start for command in commands if _downloads(command)), None)
    return first is not None and any(command.end >= first and _runs_file(command) for command in commands)


def _downloads(command: Command) -> bool:
    words = " ".join(word.text for word in command.arguments)
    if command.name == "aws":
        return "s3" in words or "get-parameter" in words
    return command.name in _DOWNLOADERS and not IMDS_ADDRESS.search(words)


def _runs_file(command: Command) -> bool:
    if not command.run_words:
        return False
    program = command.run_words[0].text
    if program.startswith(_SYSTEM_FOLDERS):
        return bool(_INTERPRETERS.fullmatch(command.name))
    is_given_to_shell = any(_INTERPRETERS.fullmatch(word.text) for word in command.words[:2])
    return is_given_to_shell or "/" in program or command.run_words[0].is_computed
