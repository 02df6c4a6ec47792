"""What a reference to a resource gives."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from checker.graph import UNSET, Lazy, Ref, Resource, SourceFile, Value, unknown
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Context, Scope
from checker.terraform.source.evaluation import Evaluation
from checker.terraform.syntax import parse_expression
from checker.terraform.syntax.nodes import Expression

_ALWAYS_PRESENT = ("id", "arn", "name", "version", "endpoint", "value", "json", "rendered")
_RENDERED_FILES = """[
  for name in fileset(dirname(self.pattern), basename(self.pattern)) :
  try(self.disable_template, false) == true ? file("${dirname(self.pattern)}/${name}") : templatefile(
    "${dirname(self.pattern)}/${name}", merge(try(self.vars, {}), try(self.sensitive_vars, {})))
]"""


def attributes_of(evaluation: Evaluation, resource: Resource) -> Value:
    """A resource as other blocks see it: its arguments, and everything that its provider adds."""

    def attribute(name: str) -> Value:
        value = resource.values.at(name)
        if value.is_unset:
            value = _computed(evaluation, resource, name)
        elif any(type(block.data) is Lazy for block in value.elements):
            value = replace(value, data=[_opened(evaluation, resource, name, block) for block in value.elements])
        return replace(value, refs=(Ref(resource.address, name), *value.refs))

    return Value(Lazy(resource.values.entries, attribute, attribute), refs=(Ref(resource.address),))


def _opened(evaluation: Evaluation, resource: Resource, name: str, block: Value) -> Value:
    """A nested block has computed attributes too, such as the `vpc_id` in a cluster's `vpc_config`."""
    planned = evaluation.planned and evaluation.planned.get(resource.address)

    def computed(inner: str) -> Value:
        known = planned.values.block(name).at(inner) if planned else UNSET
        reason = f"{resource.address}.{name}[0].{inner} is known only after apply"
        value = known if known.text else unknown(reason, present=inner.endswith(_ALWAYS_PRESENT))
        return replace(value, refs=(Ref(resource.address, name),))

    entries = block.entries

    def written(inner: str) -> Value:
        return computed(inner) if entries[inner].is_unset else entries[inner]

    return replace(block, data=Lazy(entries, written, computed))


def _computed(evaluation: Evaluation, resource: Resource, name: str) -> Value:
    local = local_result(resource.type, name, resource.values, evaluation.context)
    planned = evaluation.planned and evaluation.planned.get(resource.address)
    known = planned.values.at(name) if planned else None
    # A provider names the documents of a file in its own way, and a plan's instance keys follow it.
    if local and not (known and known.is_given and (local.is_unknown or name == "manifests")):
        return local
    if known and not known.is_unset and not known.is_unknown:
        return replace(known, refs=())
    when = "read when planning" if resource.type.startswith("data.") else "known only after apply"
    return unknown(f"{resource.address}.{name} is {when}", present=name.endswith(_ALWAYS_PRESENT))


def _split(texts: str) -> dict[str, str]:
    found = f'[for d in flatten([for text in {texts} : split("\\n---", text)]) : d if yamldecode(d) != null]'
    return {"documents": found, "manifests": f"{{for position, d in {found} : position => d}}"}


_RESULTS = {
    "kubernetes_namespace": {"id": "self.metadata[0].name"},
    "kubernetes_namespace_v1": {"id": "self.metadata[0].name"},
    "data.template_file": {"rendered": "templatestring(self.template, try(self.vars, {}))"},
    "data.local_file": {"content": "file(self.filename)"},
    "data.kubectl_file_documents": _split("[self.content]"),
    "data.kubectl_path_documents": _split(_RENDERED_FILES),
    "data.kubectl_filename_list": {
        "matches": '[for n in fileset(dirname(self.pattern), basename(self.pattern)) : "${dirname(self.pattern)}/${n}"]'
    },
}


def local_result(type_name: str, attribute: str, arguments: Value, context: Context) -> Value | None:
    """An attribute that needs no provider, such as the result of a data source that only renders local text."""
    formula = _RESULTS.get(type_name, {}).get(attribute)
    return evaluate(_parsed(formula), Scope(context, bindings={"self": arguments})) if formula else None


@cache
def _parsed(formula: str) -> Expression:
    return parse_expression(SourceFile(Path("data source"), formula, owned=False))
