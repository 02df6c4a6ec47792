"""Kubernetes objects, from YAML files and from the Terraform resources that apply them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, Graph, InputError, LimitError, Resource, Span, Unchecked, Value
from checker.graph.paths import put
from checker.graph.resource import without_keys
from checker.graph.span import display_path
from checker.inputs.yaml_text import documents
from checker.kubernetes.interest import NodeKinds
from checker.kubernetes.releases import Release

CARRIERS = {
    "kubectl_manifest": "yaml_body",
    "kubernetes_manifest": "manifest",
    "local_file": "content",
    "local_sensitive_file": "content",
}
"""Resource types that hold a manifest, and the argument that holds it."""
IRRELEVANT_KIND = regex(
    r"^kind: *(?:CustomResourceDefinition|(?:Cluster)?Role(?:Binding)?|\w+WebhookConfiguration|PrometheusRule)\s*$",
    re.MULTILINE,
)
"""These kinds are often most of a repository's YAML, and never affect a verdict."""
DEFINITIONS = regex(r"(?<![a-z])crds?(?![a-z])|custom[_-]?resource[_-]?definition|gateway[_-]api", re.IGNORECASE)
"""Matches a name or a URL of CRDs, which hold neither nodes nor workloads."""
UNINSTALLED_CHART = "Chart"
"""The kind given to a chart in the checkout that nothing is known to install."""
INSTALLER_KINDS = ("Application", "ApplicationSet", "HelmRelease", "Release", "HelmChart", UNINSTALLED_CHART)
"""The kinds that may install a Helm release."""
UNLISTED = "no checked kustomization lists its file"
UNUSED_BASE = "Flux applies other bases beside it, but nothing includes this one"


class Overlay(Struct, eq=False):
    """A kustomization that is built as a whole."""

    directory: Path
    appliers: list[Manifest] = []
    """The Argo CD Applications and Flux Kustomizations that apply it."""


class Manifest(Struct, eq=False, kw_only=True, dict=True):
    body: Value
    root: str
    directory: Path
    """The folder of its file, or of its root."""
    before: Value = UNSET
    """The same object in the prior state."""
    layers: tuple[Value, ...] = ()
    """If Kustomize patches it, the documents that `body` is merged from, in order."""
    names: tuple[str, ...] = ()
    """If Kustomize renames it, every name that it has had, in order."""
    former_images: Mapping[str, str] = {}
    """Maps each image repository that Kustomize set to the original one."""
    is_presumed: bool = False
    """It is only assumed to exist, because a patch targets it and a chart may render it."""
    resource: Resource | None = None
    graph: Graph | None = None
    """With `resource`, what applies it; None for a file."""
    environment: str | None = None
    """The environment of this copy, for a file that is judged once in each environment of its cluster."""
    overlay: Overlay | None = None
    appliers: tuple[Manifest, ...] = ()
    """For an object of a plain file, the Argo CD Applications and Flux Kustomizations that apply it."""
    is_unlisted: bool = False
    """It is in the folder of a kustomization, but nothing lists or applies it."""
    release: Release | None = None
    """For a release that no Kubernetes object declares, such as one in a helmfile."""
    installer: Manifest | None = None
    """The release or the ApplicationSet that produced it."""
    chart: str = ""
    """The name of the chart that Helm rendered it from."""
    doubt: str = ""
    """A clause that says why the real object may differ."""

    @property
    def api_version(self) -> str:
        return self.body.at("apiVersion").text or ""

    @cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        """Of its API, such as `v1beta1`."""
        return self.api_version.rpartition("/")[2]

    @cached_property
    def kind(self) -> str:
        return self.body.at("kind").text or ""

    @cached_property
    def name(self) -> str:
        return self.body.at("metadata", "name").display_text

    @property
    def all_names(self) -> tuple[str, ...]:
        return self.names or (self.name,)

    @property
    def built_name(self) -> str:
        return self.all_names[-1]

    @property
    def built_body(self) -> Value:
        """`body` with the name that Kustomize gives it. An unknown name stays unknown."""
        name = self.body.at("metadata", "name")
        if self.built_name == self.name or name.text is None:
            return self.body
        return put(self.body, ("metadata", "name"), replace(name, data=self.built_name, parts=()))

    def with_body(self, body: Value) -> Manifest:
        """After a change by Kustomize. The first layer stays the document as it is written."""
        return replace(self, body=body, layers=self.layers or (self.body,))

    @property
    def home(self) -> Path:
        """The path that decides its cluster. For an object from a base, that is the overlay's folder."""
        if self.installer:
            return self.installer.home
        path = self.span.file.path if self.span and not self.graph else self.directory
        return self.directory if self.overlay and not path.is_relative_to(self.directory) else path

    @property
    def span(self) -> Span | None:
        return self.place(self.body.at("kind"))

    def place(self, *values: Value) -> Span | None:
        """The span of the first of `values` that the user wrote, else the object's span."""
        for value in (*values, self.body.at("kind")):
            if value.own_span:
                return value.span if value.text is not None else value.key or value.span
        return self.resource.blame if self.resource else None


def release_manifest(kind: str, release: Release, entry: Value, name: Value, folder: Path) -> Manifest:
    """Wraps a release as an object, so that it has an address and a location like an Argo CD or Flux release."""
    metadata = Value({"name": name, "namespace": release.namespace})
    body = Value({"kind": Value(kind, name.span or entry.span), "metadata": metadata, "entry": entry}, entry.span)
    return Manifest(body=body, root=display_path(folder), directory=folder, release=release)


def objects_in(found: list[Value]) -> Iterator[Value]:
    """The Kubernetes objects among some documents, with lists unpacked."""
    for document in found:
        kind = document.at("kind").text or ""
        if kind.endswith("List") and document.at("items").elements:
            yield from objects_in(document.at("items").elements)
        elif kind and document.at("apiVersion").text:
            yield document


def nested_objects(value: Value) -> Iterator[Value]:
    """The whole objects at any depth of some values, as charts take them in `extraObjects`."""
    if value.at("kind").text and value.at("apiVersion").text and "metadata" in value.entries:
        yield value
    else:
        for child in value.elements or value.entries.values():
            yield from nested_objects(child)


def applied_by(graph: Graph, nodes: NodeKinds, unchecked: list[Unchecked]) -> tuple[list[Manifest], list[Manifest]]:
    """The objects that the resources of a root apply or write to files, and those that its plan removes."""
    carriers = [(resource, argument) for kind, argument in CARRIERS.items() for resource in graph.of_type(kind)]

    def manifest(resource: Resource, body: Value, before: Value) -> Manifest:
        return Manifest(
            body=body, root=graph.root, directory=graph.directory, before=before, resource=resource, graph=graph
        )

    # Objects are matched by identity, since one may move to another resource.
    earlier = {
        (resource.provider, _identity(body)): manifest(resource, body, body)
        for resource, argument in carriers
        for body in _earlier(resource.before.at(argument))
    }
    applied = []
    gaps: list[Unchecked] = []
    for resource, argument in carriers:
        if not resource.remains:
            continue
        for body in _carried(graph, resource, argument, nodes, gaps):
            before = earlier.pop((resource.provider, _identity(body)), None)
            applied.append(manifest(resource, body, before.body if before else UNSET))
    unchecked += dict.fromkeys(gaps)
    return applied, list(earlier.values())


def _carried(
    graph: Graph, resource: Resource, argument: str, nodes: NodeKinds, unchecked: list[Unchecked]
) -> Iterator[Value]:
    content = resource.values.at(argument)
    is_file = resource.type.startswith("local_")
    if is_file and content.encodes is None and "apiVersion" not in content.known_text:
        return
    try:
        found = _documents(content)
    except InputError as error:
        if isinstance(error, LimitError) or nodes.have_version_in(content.known_text):
            raise InputError(error.span or f"{graph.root}: {resource.address}", error.cause) from None
        if not is_file and not IRRELEVANT_KIND.search(content.known_text):
            unchecked.append(_gap(graph, resource, f"its manifest is {error.cause}"))
        return
    for document in found:
        if resource.placeholder_for and document.at("kind").is_unknown:
            continue  # its block is already reported for its unknown count or for_each
        cause = document.at("kind").unknown_reason or document.at("apiVersion").unknown_reason
        if cause and not is_file and not _is_irrelevant(graph, resource, content):
            unchecked.append(_gap(graph, resource, f"its manifest is unknown: {cause}"))
    yield from objects_in(found)


def _gap(graph: Graph, resource: Resource, reason: str) -> Unchecked:
    """Without instance keys, so that the instances of one resource share it."""
    return Unchecked(graph.root, without_keys(resource.address), without_keys(reason))


def _is_irrelevant(graph: Graph, resource: Resource, content: Value) -> bool:
    """Whether an unknown manifest clearly holds no nodes or workloads, going by its name, its URL or its kinds."""
    names = [f"{resource.name} {resource.key or ''}"]
    for ref in content.refs:
        if "data.http." in ref.address and (download := graph.get(ref.address)):
            names += [download.name, download.values.at("url").known_text]
    kinds = [line for line in content.known_text.splitlines() if line.startswith("kind:")]
    return any(map(DEFINITIONS.search, names)) or (bool(kinds) and all(map(IRRELEVANT_KIND.match, kinds)))


def _documents(content: Value) -> list[Value]:
    return [content] if content.entries else documents(content)


def _earlier(content: Value) -> list[Value]:
    try:
        return list(objects_in(_documents(content)))
    except InputError:
        return []


def _identity(body: Value) -> tuple[str | None, ...]:
    return body.at("kind").text, body.at("metadata", "namespace").text or None, body.at("metadata", "name").text


def is_for_own_cluster(application: Value) -> bool:
    """Whether an Argo CD Application's destination is, as far as is known, the cluster that Argo CD runs in."""
    name, server = (application.at("spec", "destination", field).text for field in ("name", "server"))
    return name in (None, "in-cluster") and (server is None or "kubernetes.default" in server)


def counts_for(supplier: Manifest | None, user: Manifest | None) -> bool:
    """An unlisted object cannot give a listed one its role or its settings. None means a Terraform resource."""
    return not (supplier and supplier.is_unlisted) or bool(user and user.is_unlisted)
