"""Translates each of a kustomization's `transformers` into the equivalent kustomization fields."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from checker.graph import InputError, Value, unknown, wrap
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents
from checker.kubernetes.kustomize_patches import unknown_changes
from checker.kubernetes.repository import Repository, kustomization_in
from checker.kubernetes.values import first_given

_IRRELEVANT_KINDS = ("LabelTransformer", "HashTransformer")


def transformer_fields(entry: Value, folder: Path, repository: Repository) -> Iterator[Value]:
    for config in _configs(entry, folder, repository):
        fields = _fields(config) if config.at("apiVersion").text == "builtin" else None
        if fields is None:
            yield unknown_changes(unknown(f"the Kustomize transformer at {entry.span} may change it", entry.span))
        else:
            yield wrap(fields, config.span)


def _configs(entry: Value, folder: Path, repository: Repository) -> list[Value]:
    """The transformer configurations that an entry names. One that cannot be read is returned as it is written."""
    if "\n" in entry.known_text:
        try:
            return documents(entry)
        except InputError:
            return [entry]
    path = absolute(folder / entry.known_text)
    kustomization = kustomization_in(repository, path)
    if kustomization is None:
        return repository.documents(path)
    bodies = repository.documents(kustomization)
    if any(body.is_unknown or body.entries.keys() - {"apiVersion", "kind", "resources"} for body in bodies):
        return [entry]  # it may change the configurations that it lists
    names = (name.known_text for body in bodies for name in body.at("resources").elements)
    return [config for name in names for config in repository.documents(absolute(path / name))]


def _fields(config: Value) -> dict[str, object] | None:
    match config.at("kind").text:
        case "PatchTransformer" | "PatchJson6902Transformer":
            text = first_given(config.at("patch"), config.at("jsonOp"))
            return {"patches": [{"path": config.at("path"), "patch": text, "target": config.at("target")}]}
        case "PatchStrategicMergeTransformer":
            inline = [{"patch": config.at("patches")}] if config.at("patches").is_given else []
            return {"patchesStrategicMerge": [*config.at("paths").elements, *inline]}
        case "ReplacementTransformer":
            return {"replacements": config.at("replacements")}
        case "ReplicaCountTransformer":
            return {"replicas": [config.at("replica")]}
        case "ImageTagTransformer":
            return {"images": [config.at("imageTag")]}
        case "NamespaceTransformer" if not config.at("unsetOnly").boolean:
            return {"namespace": config.at("metadata", "namespace")}
        case "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" if _renames_everything(config):
            return {"namePrefix": config.at("prefix"), "nameSuffix": config.at("suffix")}
        case "AnnotationsTransformer" if not any("role" in name for name in config.at("annotations").entries):
            return {}
        case kind:
            return {} if kind in _IRRELEVANT_KINDS else None


def _renames_everything(config: Value) -> bool:
    return bool(config.at("fieldSpecs").plain() == [{"path": "metadata/name"}])
