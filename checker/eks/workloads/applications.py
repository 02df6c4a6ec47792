"""Finds the team's own applications: pods that are not in the catalogue but show signs of calling AWS."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.eks.workloads import charts
from checker.eks.workloads.aws_resources import KINDS, Mention
from checker.eks.workloads.catalogue import Catalogue
from checker.eks.workloads.discovery import Sighting, object_sightings, recognised
from checker.eks.workloads.identity import Identities
from checker.eks.workloads.metadata_calls import ENTRY_NAME, title_of
from checker.eks.workloads.model import Origin, ResourceUse
from checker.eks.workloads.node_roles import NodeRoles
from checker.eks.workloads.objects import Objects
from checker.eks.workloads.pod_files import ConfigStore, PodFiles
from checker.eks.workloads.releases import releases_in
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.schema import Need, Paths, WorkloadCondition, WorkloadEntry
from checker.eks.workloads.unbound_roles import UnboundRoles
from checker.graph import Graph, Note, Span, Unknown, Value, unknown
from checker.graph.merge import is_map
from checker.graph.paths import Steps
from checker.kubernetes import pods
from checker.kubernetes.releases import Release
from checker.kubernetes.values import first_given

_CREDENTIALS = Need("credentials", likely=True)
_NOT_FOR_PODS = regex(r"(?i).*(annotations|labels|tags|selector|affinity|tolerations|user_?data|policy|ingress|image)")
"""Helm values that no container reads."""
_KEYS = regex(r"(?i).*access.?key.*|existing.?secret.*|credentials.*")
_PLACEMENT = ("nodeSelector", "affinity", "hostNetwork")
_MOST_NOTES = 3


class _Setting(Struct, frozen=True):
    key: str
    value: Value
    phrase: str
    """Such as "the variable QUEUE_URL"."""
    graph: Graph | None
    """The root that its references point into."""
    span: Span | None


class Applications:
    def __init__(self, objects: Objects, identities: Identities, roles: NodeRoles, unbound: UnboundRoles) -> None:
        self._objects = objects
        self._identities = identities
        self._roles = roles
        self._unbound_roles = unbound

    def uses(self, catalogue: Catalogue) -> Iterator[ImdsUse]:
        """Applications that name a resource which the node role grants, or whose own role is unusable or unbound."""
        for sighting, settings in (*self._in_objects(catalogue), *self._in_releases(catalogue)):
            if resources := self._resource_uses(sighting, settings):
                yield self._judged(replace(sighting, uses=resources, notes=tuple(_notes(sighting.origin, resources))))
            elif self._is_bound(sighting.origin, sighting.pod) and (use := self._judged(sighting)).flaws:
                yield use
            elif not sighting.has_chart and self._unbound_roles.for_pod(sighting):
                use = self._judged(replace(sighting, applies=Unknown("a role was made for it, and is not bound")))
                if use.unbound_roles:
                    yield use

    def _judged(self, sighting: Sighting) -> ImdsUse:
        return ImdsUse(sighting, self._objects, self._identities, self._unbound_roles)

    def _resource_uses(self, sighting: Sighting, settings: Iterator[_Setting]) -> tuple[ResourceUse, ...]:
        if not (granted := self._roles.granted_resources(sighting.origin.cluster)):
            return ()
        pod = sighting.pod
        own_names = (sighting.entry.title, pod.namespace.text, pod.service_account.text)
        mentions = (
            Mention(resource, setting.phrase, setting.span or sighting.origin.span)
            for setting in settings
            for resource in self._roles.names.named_by(setting.graph, setting.key, setting.value)
            if resource.service or resource.name not in own_names
        )
        uses: dict[object, ResourceUse] = {}
        for mention in mentions:
            for policy, grant in granted:
                if grant.covers(mention.resource):
                    uses.setdefault((policy, grant.title), ResourceUse(mention, policy, grant))
        return tuple(uses.values())

    def _in_objects(self, catalogue: Catalogue) -> Iterator[tuple[Sighting, Iterator[_Setting]]]:
        for manifest in self._objects.with_pods():
            is_test = pods.helm_hook(manifest.body).startswith("test")
            if any(pods.images_of(manifest.body)) and not (is_test or recognised(manifest, catalogue)):
                entry = WorkloadEntry(name=ENTRY_NAME, title=title_of(manifest.body), needs=(_CREDENTIALS,))
                for sighting in object_sightings(self._objects, manifest, [(entry, "")]):
                    spec = pods.template_of(manifest.body).at("spec")
                    yield replace(sighting, product=entry.title), self._pod_settings(sighting, spec)

    def _pod_settings(self, sighting: Sighting, spec: Value) -> Iterator[_Setting]:
        files, graph = PodFiles(sighting, self._objects), sighting.origin.graph
        stores = [store for store in files.mounted() if store.kind == "ConfigMap"]
        for container in pods.all_containers(spec):
            for name, written in pods.environment([container.at("env")]).entries.items():
                value, store = files.resolved(written), ConfigStore("ConfigMap", written.at("configMapKeyRef", "name"))
                span = written.own_span if value.sensitive else value.own_span or written.own_span
                home = files.graph_of(store) if written.entries else None
                yield _Setting(name, value, f"the variable {name}", home or graph, span)
            words = [Value(""), *container.at("command").elements, *container.at("args").elements]
            for previous, word in pairwise(words):
                flag = previous.known_text if previous.known_text.startswith("-") else ""
                yield _Setting("" if "=" in flag else flag, word, "an argument", graph, word.own_span)
            names = (source.at("configMapRef", "name") for source in container.at("envFrom").elements)
            stores += (ConfigStore("ConfigMap", name) for name in names if name.is_given)
        for store in stores:
            for key, value in (entry for data in files.contents(store) or () for entry in data.entries.items()):
                phrase = f"{key} of the ConfigMap {store.name.display_text}"
                yield _Setting(key, value, phrase, files.graph_of(store), value.own_span)

    def _in_releases(self, catalogue: Catalogue) -> Iterator[tuple[Sighting, Iterator[_Setting]]]:
        """Skips the charts that `--render` rendered, since their objects are judged instead."""
        rendered = {manifest.chart for manifest in self._objects.infrastructure.manifests}
        for origin, release in releases_in(self._objects):
            is_known = release.chart_name in rendered or catalogue.named("charts", release.chart)
            if not is_known and self._roles.granted_resources(origin.cluster):
                sighting = self._release(origin, release)
                yield sighting, _value_settings(sighting.values, origin.graph)

    def _release(self, origin: Origin, release: Release) -> Sighting:
        """The chart is not in the catalogue, so assume the layout of values that `helm create` gives."""
        given = release.read_values()
        values, found = given.merged, list(_entries(given.merged, ()))
        keys = (".".join(map(str, path)) for path, value in found if _KEYS.fullmatch(_key_of(path)) and value.is_given)
        entry = WorkloadEntry(
            name=ENTRY_NAME,
            title=release.name.text or release.chart_name,
            needs=(replace(_CREDENTIALS, unless=WorkloadCondition(values=tuple(keys))),),
            paths=Paths(host_network="hostNetwork"),
        )
        pod = charts.rendered_pod(entry, release, values)
        named = first_given(values.at("serviceAccount", "name"), values.at("serviceAccountName"))
        guesses = (pod.service_account, release.name, Value(release.chart_name))
        bound = (each for each in guesses if self._is_bound(origin, replace(pod, service_account=each)))
        unnamed = unknown("only its chart says which service account it uses; pass --render")
        doubts = (
            f"only its chart says what {'.'.join(map(str, path))} applies to; pass --render"
            for path, value in found
            if len(path) > 1 and path[-1] in _PLACEMENT and value.is_given
        )
        roles = (value for path, value in found if str(path[-1]).endswith("role-arn") and value.is_given)
        hidden = values.data if isinstance(values.data, Unknown) else False
        return Sighting(
            entry=entry,
            origin=origin,
            form="release",
            product=entry.title,
            pod=replace(pod, service_account=named if named.is_given else next(bound, unnamed)),
            given=given,
            values=values,
            role=next(roles, None) is not None or hidden,
            declares_account=charts.creates_account(entry, values) and not values.at("serviceAccountName").is_given,
            applies=next(map(Unknown, doubts), release.installed),
        )

    def _is_bound(self, origin: Origin, pod: pods.Pod) -> bool:
        return any(grant.is_for(pod, origin) is True for grant in self._identities.candidates(origin, pod))


def _entries(value: Value, path: Steps) -> Iterator[tuple[Steps, Value]]:
    """Every value with its path, except disabled sections. An environment variable is keyed by its name."""
    if value.at("enabled").boolean is False:
        return
    children: list[tuple[str | int, Value]] = [*value.entries.items(), *enumerate(value.elements)]
    if (name := value.at("name").text) and value.entries.keys() & {"value", "valueFrom"}:
        children = [(name, first_given(value.at("value"), value.at("valueFrom")))]
    for step, child in children:
        yield (*path, step), child
        yield from _entries(child, (*path, step))


def _key_of(path: Steps) -> str:
    """The last key of a path with its parent, as in `bucket.name`. An environment variable needs no parent."""
    names = [step for step in path if isinstance(step, str)]
    is_variable = names[-1:] and names[-1].isupper()
    return ".".join(names[-1:] if is_variable else names[-2:])


def _value_settings(values: Value, graph: Graph | None) -> Iterator[_Setting]:
    for path, value in _entries(values, ()):
        names = [step for step in path if isinstance(step, str)]
        if value.is_given and not (is_map(value) or value.elements or any(map(_NOT_FOR_PODS.fullmatch, names))):
            yield _Setting(_key_of(path), value, f"the value {'.'.join(names)}", graph, value.own_span)


def _notes(origin: Origin, uses: Sequence[ResourceUse]) -> Iterator[Note]:
    for use in uses[:_MOST_NOTES]:
        policy, title = use.policy, use.granted.title
        named = f"a {KINDS[use.granted.resource.service].noun}" if use.granted.is_wide else title
        yield Note(f"{origin.address} names {named} in {use.mention.setting}", use.mention.span)
        yield Note(f"the node role's policy {policy.name} grants {title}", use.granted.span or policy.origin.span)
