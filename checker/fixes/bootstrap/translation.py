"""Everything that one node source needs to start with nodeadm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.patterns import regex
from checker.common.words import listed
from checker.community.groups import ModuleGroup
from checker.edits import NoPatchError
from checker.edits.changes import Edit, indentation, starts_line
from checker.edits.operations import Put
from checker.eks.bootstrap.node_config import API_VERSION
from checker.eks.bootstrap.user_data import SHELL_SCRIPT
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.fixes.bootstrap import cloud_posse
from checker.fixes.bootstrap.advice import faults_to_repair
from checker.fixes.bootstrap.documents import archive, with_interpreter
from checker.fixes.bootstrap.module_arguments import GroupArguments
from checker.fixes.bootstrap.own_user_data import translate_user_data, user_data_text
from checker.fixes.bootstrap.reading import obstacles, writing_group
from checker.fixes.bootstrap.translator import Translator
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.template_use import follow_template
from checker.fixes.proposals import FixCase
from checker.graph import Span

_HEADERS = {"apiVersion": API_VERSION, "kind": "NodeConfig"}
_MISTYPED_HEADER = regex(r"""(?:apiVersion|kind)["']?[ \t]*[:=][ \t]*["']?((?i:node)[\w./-]+)(?![\w./$%-])""")


def nodeadm(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    assert case.node is not None
    yield repair(context, case.node, faults_to_repair(context.assessment, case, case.node))


def to_nodeadm(context: FixContext, node: NodeSource) -> Candidate:
    """For nodes that run AL2023, or that the same patch moves there. It translates everything, or raises."""
    translator = Translator(context, node)
    _translate(translator)
    return translator.candidate()


def repair(context: FixContext, node: NodeSource, faults: Sequence[Fault] = ()) -> Candidate:
    """For nodes that keep their image. Without `faults`, for user data that EKS refuses as it is not MIME."""
    translator, group = Translator(context, node), _community_group(node)
    others = [fault for fault in faults if not _repair_directly(translator, group, fault)]
    if others or not faults:
        _fit_to_image(translator, group)
    if not translator.operations:
        steps = (f"{f.caption} ({f.name})" if f.kind == "undecodable" and f.name else f.caption for f in faults)
        raise NoPatchError(f"this needs a change by hand: {listed(steps) or 'write its user data as MIME'}")
    return translator.candidate()


def _repair_directly(translator: Translator, group: ModuleGroup | None, fault: Fault) -> bool:
    """Repairs a fault that takes one small edit, whatever the rest of the user data is. False for any other."""
    if group and fault.name == "disk_size":
        GroupArguments(translator, group).move_disk_size()
    elif group and fault.name == "ami_release_version":
        GroupArguments(translator, group).keep_release()
    elif fault.name in _HEADERS and fault.span and (typo := _value_after(fault.span)):
        translator.operations.append(Edit(typo, _HEADERS[fault.name]))
    elif fault.name in _HEADERS and fault.span and (addition := _header_line(fault.name, fault.span)):
        translator.operations.append(addition)
    else:
        return False
    return True


def _value_after(key: Span) -> Span | None:
    found = _MISTYPED_HEADER.search(key.file.text, key.start, key.file.line_end(key.start))
    return Span(key.file, *found.span(1)) if found else None


def _header_line(name: str, key: Span) -> Edit | None:
    """The fault for a missing line points at `spec`. A line can be added only to block-style YAML."""
    source, indent = key.file, indentation(key)
    if not (starts_line(key) and source.text.startswith("spec:", key.start)):
        return None
    start = source.line_start(key.start)
    if start and source.text.startswith(f"{indent}kind:", above := source.line_start(start - 1)):
        key = Span(source, above + len(indent), above + len(indent) + len("kind"))
    return Edit(key, f"{name}: {_HEADERS[name]}\n{indent}{key.text}")


def _fit_to_image(translator: Translator, group: ModuleGroup | None) -> None:
    """Karpenter and the module write for the family that they are told, whatever the image is."""
    node = translator.node
    family = node.boot.family
    if node.manifest and node.traits.has_pools and node.boot.merged_by and node.boot.named_family not in (None, family):
        family = node.boot.named_family
        slots = translator.context.manifest_slots(node.manifest, ("spec", "amiFamily"))
        translator.operations += (Put(slot, family) for slot in slots[:1])
    if family == "AL2023":
        _translate(translator)
    elif group is None and node.boot.merged_by and not node.traits.has_pools:
        if family == "AL2" and node.boot.content.format == "script":  # on AL2 too, EKS takes only MIME
            text = user_data_text(translator)
            translator.rewrite(text, archive([(SHELL_SCRIPT, with_interpreter(text.string))]))
        if translator.operations:
            translator.operations += follow_template(translator.context, node)
    if group and node.template:
        arguments = GroupArguments(translator, group)
        if family:
            arguments.set_ami_type(family)
        if family != "AL2023":
            arguments.join_once()


def _community_group(node: NodeSource) -> ModuleGroup | None:
    """Of terraform-aws-modules/eks."""
    group = writing_group(node)
    return group if group and "cloudinit_pre_nodeadm" in group.user_data_names else None


def _translate(translator: Translator) -> None:
    node = translator.node
    if reasons := obstacles(node):
        raise NoPatchError(listed(reasons, most=3))
    user_data = node.boot.content
    group = writing_group(node)
    if group and _community_group(node):
        GroupArguments(translator, group).to_nodeadm(user_data)
    elif group and not group.argument(cloud_posse.OVERRIDE).is_given:
        cloud_posse.translate_group(translator, group)
    else:
        translate_user_data(translator, user_data)
        if translator.operations and node.template:
            translator.operations += follow_template(translator.context, node)
