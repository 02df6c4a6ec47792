"""Rewrites user data that the user wrote whole: in a launch template, a `cloudinit_config` or a Karpenter class."""

from __future__ import annotations

import re
import textwrap

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.changes import indentation
from checker.edits.operations import Declare, Put, slot_of
from checker.edits.values import Code, NewBlock
from checker.eks.bootstrap.mime import read_archive
from checker.eks.bootstrap.user_data import CLOUD_CONFIG, NODE_CONFIG, SHELL_SCRIPT, Part, UserData, format_of
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.advice import fact_for
from checker.fixes.bootstrap.documents import INSERT, heredoc
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.reading import is_mistyped_config, missing_fields, serves_bootstrap
from checker.fixes.bootstrap.sources import argument_text, encoded_object, written_text
from checker.fixes.bootstrap.translator import Translator, completed_config, reference, refuse_encoded
from checker.fixes.bootstrap.written_text import NOT_IN_ONE_PIECE, WrittenText
from checker.graph import InputError, Resource, Span, Value
from checker.inputs.yaml_text import documents as yaml_documents
from checker.kubernetes.manifests import CARRIERS
from checker.terraform.source.slots import Site
from checker.terraform.syntax.nodes import Block, Expression

_BOUNDARY = regex(r"""boundary=["']?([^"'\s;]+)""", re.IGNORECASE)


def translate_user_data(translator: Translator, user_data: UserData) -> None:
    node = translator.node
    is_joined_by_script = user_data.mentions(r"\bnodeadm\b")
    missing = [] if node.boot.merged_by or is_joined_by_script else missing_fields(user_data)
    if user_data.format is None:
        raise NoPatchError(f"its user data is not known: {user_data.text.whole.unknown_reason}")
    is_misread = _is_misread(translator, user_data)
    is_mistyped = any(map(is_mistyped_config, user_data.parts))
    if not (missing or is_misread or is_mistyped or user_data.defect or any(map(serves_bootstrap, user_data.parts))):
        return
    if not user_data.is_whole:
        raise NoPatchError("some lines of its user data are not known")
    if len(serving := [part for part in user_data.parts if serves_bootstrap(part)]) > 1:
        place = serving[1].text.span(0, 1)
        raise NoPatchError(f"a second script calls or configures bootstrap.sh{f' ({place})' if place else ''}")
    if user_data.format == "empty":
        _write_anew(translator, missing)
    elif user_data.config:
        _in_cloudinit_config(translator, user_data, user_data.config, missing)
    else:
        may_be_object = missing and user_data.format == "node-config" and node.manifest is None
        if may_be_object and _complete_object(translator, *_template_site(translator), missing):
            return
        text = user_data_text(translator)
        if format_of(text.string) == "mime":
            string = _in_archive(translator, text, missing)
        else:
            string = _in_bare_text(translator, text, missing)
        _refuse_hidden_calls(text, string)
        if string != text.string:
            translator.rewrite(text, string)


def _is_misread(translator: Translator, user_data: UserData) -> bool:
    """EKS takes only MIME. Karpenter takes any bare text that parses as a YAML map for a NodeConfig."""
    node = translator.node
    if user_data.format in ("mime", "empty") or not node.boot.merged_by:
        return False
    if not node.traits.has_pools:
        return True
    try:
        parsed = yaml_documents(Value(user_data.text.string))
    except InputError:
        return False
    return user_data.format != "node-config" and all(each.entries or each.is_unset for each in parsed[:1])


def _refuse_hidden_calls(text: WrittenText, string: str) -> None:
    for value in text.inserts_in(string):
        if serves_bootstrap(Part(SHELL_SCRIPT, value)):
            raise NoPatchError("the call of bootstrap.sh lies within an interpolation or a template directive")


def _template_site(translator: Translator) -> tuple[Site, str]:
    """The block of the launch template or launch configuration, and its argument for user data."""
    node = translator.node
    if node.template is None:
        raise NoPatchError("it has no launch template in this root")
    site = translator.context.site(node.graph, node.template)
    name = "user_data_base64" if node.template.values.at("user_data_base64").is_given else "user_data"
    translator.context.refuse_ignored(node.graph, node.template, name)
    return site, name


def user_data_text(translator: Translator) -> WrittenText:
    text = _written(translator)
    refuse_encoded(text.string)
    return text


def _written(translator: Translator) -> WrittenText:
    context, node = translator.context, translator.node
    manifest, key = node.manifest, node.boot.user_data.key
    if manifest is None:
        return argument_text(context.tracer(node.graph), *_template_site(translator))
    if not node.traits.has_pools:
        raise NoPatchError("the tool that makes these nodes has its own format for scripts")
    if key is None:
        for slot in context.manifest_slots(manifest, ("spec", "userData")):
            if isinstance(slot.current, Expression) and slot.frame:
                return written_text(context.tracer(manifest.graph), slot.current, slot.frame)
        raise NoPatchError(NOT_IN_ONE_PIECE)
    text = None
    if manifest.resource:
        site = context.site(manifest.graph, manifest.resource)
        try:
            text = argument_text(context.tracer(manifest.graph), site, CARRIERS[manifest.resource.type])
        except NoPatchError:
            text = None  # the file can still be edited directly, without references
    if text is None or not text.span.covers(key):
        text = WrittenText.of_file(Span(key.file, 0, len(key.file.text)), None)
    text.narrow_to_block(key)
    return text


def _write_anew(translator: Translator, missing: list[str]) -> None:
    if translator.node.manifest:
        raise NoPatchError("it has no user data to add the cluster's details to")
    site, name = _template_site(translator)
    for slot in translator.context.tracer(translator.node.graph).slots(site, (name,)):
        if slot.takes_expressions and slot.span and isinstance(slot.holder, Block) and slot.lies_in(site.block):
            text, settings = WrittenText(slot.span, slot.frame), NodeSettings()
            translator.add_cluster(text, settings, missing)
            body = documents.archive([(NODE_CONFIG, documents.node_config(settings.fields))])
            margin = indentation(site.block.span) + "  "
            written = heredoc(text.rendered(body), margin)
            is_encoded = site.block.labels[0] == "aws_launch_template"
            _refuse_shared_block(translator)
            translator.operations.append(
                Put(slot, Code(f"base64encode({written}\n{margin})" if is_encoded else written))
            )
            return
    raise NoPatchError("its launch template is made by a module that takes no user data of yours")


def _refuse_shared_block(translator: Translator) -> None:
    template = translator.node.template
    for other in translator.context.assessment.nodes:
        is_shared = template and other.template and other.template.span == template.span
        if is_shared and other not in translator.context.affected:
            raise NoPatchError(f"{other.address} shares this user data, and would break if it changed")


def _complete_object(translator: Translator, site: Site, name: str, missing: list[str]) -> bool:
    """Adds the cluster's details to a NodeConfig that is written as an object. False if it is written as text."""
    context, node = translator.context, translator.node
    tracer, attribute = context.tracer(node.graph), site.block.body.attributes.get(name)
    found = encoded_object(tracer, attribute.expression, site.frame) if attribute else None
    if found is None:
        return False
    for field in missing:
        slots = tracer.slots_behind(*found, ("spec", *field.split(".")))
        slot = next((slot for slot in slots if slot.takes_expressions), None)
        if slot is None:
            raise NoPatchError(NOT_IN_ONE_PIECE)
        value = reference(context, node, slot.frame, fact_for(field, node, NodeSettings()), translator.operations)
        translator.operations.append(Put(slot, value))
    return True


def _in_bare_text(translator: Translator, text: WrittenText, missing: list[str]) -> str:
    node, found = translator.node, format_of(text.string)
    if found == "node-config":
        completed = completed_config(translator, text, text.string, missing)
        needs_archive = node.boot.merged_by and not node.traits.has_pools
        return documents.archive([(NODE_CONFIG, completed)]) if needs_archive else completed
    if found == "cloud-config":
        if serves_bootstrap(Part(CLOUD_CONFIG, Value(text.string))):
            raise NoPatchError("the call of bootstrap.sh lies within a cloud-config")
        settings, parts = NodeSettings(), [(CLOUD_CONFIG, text.string)]
    elif found in ("script", "other"):
        script = translator.script(text, text.string, is_merged=bool(node.boot.merged_by))
        kind = "text/cloud-boothook" if script.rest.startswith("#cloud-boothook") else SHELL_SCRIPT
        settings, parts = script.settings, [(kind, documents.with_interpreter(script.rest))] if script.rest else []
    else:
        raise NoPatchError(NOT_IN_ONE_PIECE if found is None else "its user data is written for another AMI family")
    translator.add_cluster(text, settings, missing)
    if settings.fields or not parts:
        parts.insert(0, (NODE_CONFIG, documents.node_config(settings.fields)))
    return documents.archive(parts)


def _in_cloudinit_config(translator: Translator, user_data: UserData, config: Resource, missing: list[str]) -> None:
    context, graph = translator.context, translator.node.boot.graph
    site, tracer = context.site(graph, config), context.tracer(graph)
    blocks = site.block.body.blocks_of("part")
    if len(blocks) != len(user_data.parts) or not site.block.span.file.owned:
        raise NoPatchError(f"the parts of {config.address} are not written out one by one in your files")
    settings, holder, emptied = NodeSettings(), None, None
    for block, part in zip(blocks, user_data.parts, strict=True):
        if is_mistyped_config(part):
            translator.operations.append(Put(slot_of(block, "content_type", site.frame), NODE_CONFIG))
        if not (serves_bootstrap(part) or (part.format == "node-config" and missing)):
            continue
        part_site = Site(block, site.frame, site.instance)
        if part.format == "node-config" and _complete_object(translator, part_site, "content", missing):
            missing = []
            continue
        text = argument_text(tracer, part_site, "content")
        refuse_encoded(text.string)
        if part.format == "node-config":
            translator.rewrite(text, completed_config(translator, text, text.string, missing))
            missing = []
            continue
        if part.format == "cloud-config":
            raise NoPatchError("the call of bootstrap.sh lies within a cloud-config")
        script = translator.script(text, text.string, is_merged=bool(translator.node.boot.merged_by))
        _refuse_hidden_calls(text, script.rest)
        settings, holder = script.settings, text
        if script.rest:
            translator.rewrite(text, script.rest)
        else:
            emptied = block
    if emptied and holder:
        # The part did nothing else, so it becomes the NodeConfig.
        translator.add_cluster(holder, settings, missing)
        translator.rewrite(holder, documents.node_config(settings.fields))
        translator.operations.append(Put(slot_of(emptied, "content_type", site.frame), NODE_CONFIG))
    elif settings.fields or missing:
        _add_part(translator, site, holder, settings, missing)


def _add_part(
    translator: Translator, site: Site, script: WrittenText | None, settings: NodeSettings, missing: list[str]
) -> None:
    last = site.block.body.blocks_of("part")[-1]
    text = WrittenText(last.span, site.frame)
    if script:
        settings.fields = {name: text.adopt(script, value) for name, value in settings.fields.items()}
    translator.add_cluster(text, settings, missing)
    content = heredoc(text.rendered(documents.node_config(settings.fields)), indentation(last.span) + "  ")
    _refuse_shared_block(translator)
    translator.operations.append(
        Declare(last, "part", NewBlock({"content_type": NODE_CONFIG, "content": Code(content)}))
    )


def _well_formed(string: str) -> str:
    """Repairs what nodeadm refuses: indentation, a missing blank line or closing boundary, and a wrong type."""
    string = textwrap.dedent(string).lstrip("\n")
    boundary = _BOUNDARY.search(string)
    if boundary is None or INSERT.search(boundary[1]):
        return string
    delimiter = re.escape(f"--{boundary[1]}")
    string = re.sub(rf"(?mi)^({delimiter}\n(?:(?:Content|MIME)-[\w-]+:.*\n)++)(?!\n)", r"\1\n", string)
    for each in reversed(read_archive(string).sections):
        if is_mistyped_config(Part(each.content_type, Value(string[each.start : each.end]))):
            opening = string.rfind(f"--{boundary[1]}", 0, each.start)
            string = f"{string[:opening]}--{boundary[1]}\nContent-Type: {NODE_CONFIG}\n\n{string[each.start :]}"
    if re.search(rf"(?m)^{delimiter}--", string):
        return string
    return re.sub(rf"\n(?:{delimiter}\s*)?\Z", "\n", string.rstrip() + "\n") + f"--{boundary[1]}--\n"


def _in_archive(translator: Translator, text: WrittenText, missing: list[str]) -> str:
    string = _well_formed(text.string)
    sections = read_archive(string).sections
    if not sections or any(each.is_nested for each in sections):
        raise NoPatchError("its MIME archive cannot be read as it is written")
    delimiter = next(line for line in reversed(string[: sections[0].start].split("\n")) if line.startswith("--"))
    settings, own_config = NodeSettings(), None
    edits: list[tuple[int, int, str]] = []
    for each in sections:
        body = string[each.start : each.end]
        refuse_encoded(body)
        part = Part(each.content_type, Value(body))
        if part.is_node_config:
            own_config = own_config or each
        elif serves_bootstrap(part):
            if part.format == "cloud-config" or each.content_type == CLOUD_CONFIG:
                raise NoPatchError("the call of bootstrap.sh lies within a cloud-config")
            script = translator.script(text, body, is_merged=bool(translator.node.boot.merged_by))
            settings = script.settings
            opening, closing = string.rfind(delimiter, 0, each.start), string.find(delimiter, each.end)
            edits.append((each.start, each.end, script.rest) if script.rest else (opening, closing, ""))
    if own_config and not edits:
        body = string[own_config.start : own_config.end]
        edits.append((own_config.start, own_config.end, completed_config(translator, text, body, missing)))
    else:
        translator.add_cluster(text, settings, missing)
        if settings.fields or sum(not new for _, _, new in edits) == len(sections):
            first = string.rfind(delimiter, 0, sections[0].start)
            edits.append(
                (first, first, documents.section(delimiter, (NODE_CONFIG, documents.node_config(settings.fields))))
            )
    for start, end, new in sorted(edits, reverse=True):
        string = string[:start] + new + string[end:]
    return string
