"""Finds what relies on a managed group's name, and so would break if the name gained a suffix.

The name may be in YAML, a script or a Helm setting, also within an HCL string, so this searches the text of every file.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest

from checker.common.patterns import regex
from checker.eks.model import NodeSource
from checker.fixes.context import FixContext
from checker.graph import InputError, SourceFile, Span
from checker.inputs.files import HCL_SUFFIXES
from checker.terraform.language import evaluate
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax import nodes, parse_file

_SELECTOR = r"eks\\*\.amazonaws\\*\.com(?:/|~1)nodegroup(?![\w-])"
_LOOKUP = r'data\s+"aws_eks_node_group"'
_BY_NAME = regex(rf"(?P<selector>{_SELECTOR})|(?P<lookup>{_LOOKUP})|eks:nodegroup-name|--nodegroup-name|:nodegroup/")
_REFERENCE = regex(r"\b(var|local)\.([\w-]+)")
_INTERPOLATED = regex(r"\$\{((?:var|local)\.[\w-]+)\}")
_TO_RESOURCE = regex(r"\b(?:aws_eks_node_group|module)\.(?:[\w.-]|\[[^]]*\])*")
_COMPUTED = regex(r"\b(?:var|local|each)\.|\{\{|\$\{")
_NEXT_ENTRY = regex(r"\n\s*(?:-\s+)?(?!values?\b|operator\b|type\b|-)[\w\"][^\n:=]*[:=](?=\s)|\n\s*[}\]]|\n---")
_HAS_VALUE = regex(r"""["']?[ \t]*[:=]""")
_VALUES = regex(r"""\bvalues?["']?\s*[:=]\s*(\[[^]]*\]|(?:- .*\s*)+|.*)""")
_NEAR = 300
_COMMENT = regex(r"\s*(?:#|//)")
_NODE_RESOURCES = (
    "aws_eks_node_group",
    "aws_launch_template",
    "aws_autoscaling_group",
    "aws_autoscaling_group_tag",
    "aws_ec2_tag",
)
_TAGS = regex(r"(?:\w+_)?(?<!selector_)(?<!filter_)tags?")
_LABELS = regex(r"(?:k8s_|kubernetes_)?labels")


def name_user(context: FixContext, node: NodeSource, name: str | None) -> Span | None:
    """The first place that names the group. A reference to the resource follows the new name, so it does not count."""
    graph = context.tracer(node.graph).graph
    files = graph.evaluation.context.files
    uses = context.once("uses of group names", lambda: [(s, *use) for s in files.sources() for use in _uses(s)])
    for source, use, text in uses:
        if _is_in_cluster(context, node, source) and _may_name(use, text, name, graph.top):
            return Span(source, *use.span())
    return None


def _uses(source: SourceFile) -> Iterator[tuple[re.Match[str], str]]:
    """Each mention of some group's name, with the text that holds the name."""
    if not source.owned or not ("nodegroup" in source.text or '"aws_eks_node_group"' in source.text):
        return
    is_plan = source.is_json and '"terraform_version"' in source.text
    if is_plan:
        return
    text = source.text
    for use in _BY_NAME.finditer(text):
        if _COMMENT.match(text, source.line_start(use.start())) or _is_put_on_nodes(source, use):
            continue
        if use["lookup"]:
            block = next(iter(_around(source, use)), None)
            if isinstance(block, nodes.Block) and block.kind == "data":
                name = block.body.attributes.get("node_group_name")
                yield use, name.expression.span.text if name else ""
            else:  # code in a string, such as Terragrunt generates
                yield use, text[use.end() : use.end() + _NEAR]
        else:
            end = _NEXT_ENTRY.search(text, use.end())
            # Keys are often sorted or reordered, so `values` may come before `key` on the same line.
            start = source.line_start(use.start())
            yield use, text[start : use.start()] + " " + text[use.end() : end.start() if end else len(text)]


def _around(source: SourceFile, use: re.Match[str]) -> list[nodes.Block | nodes.Attribute | nodes.Expression]:
    """The HCL that encloses a mention, the outermost first. Empty in any other file."""
    if source.path.suffix in HCL_SUFFIXES:
        with suppress(InputError):
            return list(nodes.enclosing(parse_file(source), Span(source, *use.span())))
    return []


def _is_put_on_nodes(source: SourceFile, use: re.Match[str]) -> bool:
    """Whether the mention is a tag or a label that Terraform sets. That selects nothing, whatever the group's name."""
    around = [] if use["lookup"] else _around(source, use)
    top = around[0] if around and isinstance(around[0], nodes.Block) else None
    kind = top.kind if top else ""
    if top and (kind == "data" or (kind == "resource" and "".join(top.labels[:1]) not in _NODE_RESOURCES)):
        return False
    holder = _holder(around)
    # A local's labels could as well be a node selector.
    return bool(_TAGS.fullmatch(holder) or (kind != "locals" and _LABELS.fullmatch(holder)))


def _holder(around: Sequence[nodes.Block | nodes.Attribute | nodes.Expression]) -> str:
    """The name of the innermost block or object around a mention. An object has the name that it is assigned to."""
    holder = assigned_to = ""
    for node, inner in zip_longest(around, around[1:]):
        match node:
            case nodes.Block():
                holder = "" if node.labels else node.kind
            case nodes.Attribute():
                assigned_to = node.name
            case nodes.Object():
                holder = assigned_to
                assigned_to = next((key.span.text.strip('"') for key, value in node.items if value is inner), "")
            case nodes.Call(name="merge"):
                pass
            case _:
                assigned_to = ""
    return holder


def _values_near(use: re.Match[str]) -> str:
    """Where the label is itself a value, the names may be on earlier lines, or in another of Helm's settings."""
    if use["lookup"] or _HAS_VALUE.match(use.string, use.end()):
        return ""
    return " ".join(_VALUES.findall(use.string, max(use.start() - _NEAR, 0), use.end() + _NEAR))


def _may_name(use: re.Match[str], text: str, name: str | None, root: ModuleInstance) -> bool:
    def resolved(reference: re.Match[str]) -> str:
        kind, label = reference.groups()
        value = None
        if kind == "var" and label in root.module.variables:
            value = root.variable(label)
        elif kind == "local" and (local := root.module.local(label)):
            value = evaluate(local.expression, root.scope)
        return value.text if value and value.text is not None else reference[0]

    text, near = (_REFERENCE.sub(resolved, _INTERPOLATED.sub(r"\1", each)) for each in (text, _values_near(use)))
    if name and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w*-])", _TO_RESOURCE.sub("", f"{text} {near}")):
        return True
    # Pods that can never be scheduled again are worse than a short outage, so a doubtful case counts as a use.
    is_open = name is None or _COMPUTED.search(text) is not None
    return is_open and bool(use["selector"] or use["lookup"]) and not _TO_RESOURCE.search(text)


def _is_in_cluster(context: FixContext, node: NodeSource, source: SourceFile) -> bool:
    """False only for a file in the folder of another cluster's root."""
    homes = {cluster.directory for cluster in context.assessment.clusters.all if cluster.resource}
    nearest = next((folder for folder in source.path.parents if folder in homes), None)
    own = (node.cluster.directory if node.cluster else None, node.graph.directory if node.graph else None)
    return nearest is None or nearest in own or any(folder and folder.is_relative_to(nearest) for folder in own)
