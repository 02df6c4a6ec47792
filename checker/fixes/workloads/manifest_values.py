"""Gives a workload settings where a Kubernetes object declares it: in Argo CD, Flux or a plain pod template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from checker.edits.operations import Append, Operation, Put
from checker.edits.values import Code, NewValue, has_code, inline
from checker.eks.workloads import ImdsDependency, Workload
from checker.fixes.context import FixContext
from checker.fixes.workloads.advice import ChartValues
from checker.graph import Span, Value
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.kubernetes.pods import template_of
from checker.kubernetes.values import steps
from checker.terraform.source.slots import Slot, Steps, data_slot, tuple_at
from checker.terraform.syntax.nodes import Tuple


def ways_in_layers(workload: Workload, values: ChartValues) -> Iterator[list[Operation]]:
    """In a layer of values that is written as YAML. The object's own come first, since files may be shared."""
    home = workload.span.file if workload.span else None
    layers = [layer for layer in reversed(workload.layers) if set(layer.entries) != {"name", "value"}]
    for layer in sorted(layers, key=lambda layer: not (layer.span and layer.span.file is home)):
        way = [_put(data_slot(layer, steps(path)), value) for path, value in values.items()]
        if all(way):
            yield list(filter(None, way))


def ways_in_object(context: FixContext, workload: Workload, values: ChartValues) -> Iterator[list[Operation]]:
    """In the field where Argo CD, Flux or Kustomize takes values, which it need not have yet."""
    manifest = workload.manifest
    field = _values_field(workload)
    if manifest is None or field is None:
        return
    way = []
    for path, value in values.items():
        entry = manifest.body.at("entry")
        if entry.is_given:
            slots = [data_slot(entry, (*field[1:], *steps(path)))]
        else:
            slots = [*context.manifest_slots(manifest, (*field, *steps(path)))]
        way.append(next(filter(None, (_put(slot, value) for slot in slots)), None))
    if all(way):
        yield list(filter(None, way))


def ways_in_parameters(
    workload: Workload, values: ChartValues, *, may_start: bool = False
) -> Iterator[list[Operation]]:
    """In Argo CD's `parameters` or helmfile's `set`. With `may_start`, also where there is no such list yet."""
    field = _values_field(workload)
    if workload.manifest is None or any(isinstance(value, list | dict) for value in values.values()):
        return
    if field and field[-2] == "helm":
        holder, name = workload.manifest.body.at(*field[:-1]), "parameters"
    elif workload.manifest.kind == "Release":
        holder, name = workload.manifest.body.at("entry"), "set"
    else:
        return
    texts = {path: inline(value) if isinstance(value, bool) else value for path, value in values.items()}
    entries: list[NewValue] = [{"name": path, "value": value} for path, value in texts.items()]
    if not may_start:
        yield from _appended(holder.at(name), entries)
    elif not holder.at(name).is_given and (put := _put(data_slot(holder, (name,)), entries)):
        yield [put]


def ways_in_pod(workload: Workload, values: Mapping[ImdsDependency, NewValue]) -> Iterator[list[Operation]]:
    """As arguments or environment variables of the container that has arguments, else of the first."""
    containers = template_of(workload.manifest.body).at("spec", "containers").elements if workload.manifest else []
    for container in sorted(containers, key=lambda each: not each.at("args").is_given)[:1]:
        flags = [_flag(lack.flag, value) for lack, value in values.items() if lack.flag]
        variables: list[NewValue] = [{"name": k.variable, "value": value} for k, value in values.items() if not k.flag]
        has_only_command = container.at("command").is_given and not container.at("args").is_given
        way: list[Operation] = []
        for field, elements in (("command" if has_only_command else "args", flags), ("env", variables)):
            if elements and container.at(field).is_given:
                added = next(_appended(container.at(field), elements), [])
            else:
                added = list(filter(None, [_put(data_slot(container, (field,)), elements)]))
            if elements and not added:
                return
            way += added if elements else []
        yield way


def _flag(name: str, value: NewValue) -> NewValue:
    return Code(f'"{name}=${{{value.text}}}"') if isinstance(value, Code) else f"{name}={value}"


def _values_field(workload: Workload) -> Steps | None:
    body = workload.manifest.body if workload.manifest else Value({})
    kind = body.at("kind").text
    if kind == "HelmRelease":
        return "spec", "values"
    if kind == "HelmChart":
        return "entry", "valuesInline"
    if kind != "Application":
        return None
    sources = body.at("spec", "sources").elements
    charts = [n for n, source in enumerate(sources) if source.at("chart").is_given]
    if sources and len(charts) != 1:
        return None
    helm: Steps = ("spec", "sources", charts[0], "helm") if sources else ("spec", "source", "helm")
    # Argo CD ignores `values` once there is a `valuesObject`.
    has_text = body.at(*helm, "values").is_given and not body.at(*helm, "valuesObject").is_given
    return *helm, "values" if has_text else "valuesObject"


def _appended(listed: Value, elements: list[NewValue]) -> Iterator[list[Operation]]:
    span = listed.own_span
    if span is None or not listed.elements:
        return
    target = listed if listed.key else tuple_at(span)
    written = elements if isinstance(target, Tuple) and _is_terraform(span) else _as_text(elements, span)
    if target is not None and isinstance(written, list):
        yield [Append(target, element) for element in written]


def _put(slot: Slot | None, value: NewValue) -> Put | None:
    if slot is None or slot.span is None or not slot.span.file.owned:
        return None
    written = value if slot.takes_expressions else _as_text(value, slot.span) if slot.frame is None else None
    if written is None and not has_code(value):
        written = value
    return None if written is None else Put(slot, written)


def _is_terraform(span: Span) -> bool:
    return span.file.path.name.endswith(TERRAFORM_SUFFIXES) and not span.file.is_json


def _as_text(value: NewValue, span: Span) -> NewValue:
    """For YAML. In a heredoc an expression becomes an interpolation; elsewhere it gives None."""
    if not has_code(value):
        return value
    if isinstance(value, Code):
        text = value.text[1:-1] if value.text.startswith('"') else f"${{{value.text}}}"
        return text if _is_terraform(span) and '"' not in text else None
    if isinstance(value, list):
        elements = [_as_text(element, span) for element in value]
        return None if None in elements else elements
    entries = {name: _as_text(entry, span) for name, entry in value.items()} if isinstance(value, Mapping) else {}
    return entries if entries and None not in entries.values() else None
