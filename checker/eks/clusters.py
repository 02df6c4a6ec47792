"""Which cluster each thing belongs to, within a root and across roots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from checker.common.patterns import regex
from checker.eks.model import Cluster, Infrastructure
from checker.eks.overlays import rival_overlays
from checker.eks.variants import Variants
from checker.graph import UNSET, Graph, Resource, Value
from checker.graph.span import display_path
from checker.inputs.files import with_parents
from checker.kubernetes.manifests import Manifest, Overlay
from checker.topology.stages import stages_in

_CLUSTER_DOCUMENTS = {("eksctl.io", "ClusterConfig"), ("kops.k8s.io", "Cluster")}
_NAME_A_CLUSTER = ("aws_eks_node_group", "aws_eks_addon", "aws_eks_pod_identity_association", "aws_eks_fargate_profile")
_MAKE_NODES = ("aws_eks_node_group", "aws_autoscaling_group")
_REACH_A_CLUSTER = ("helm_release", "kubectl_manifest", "kubernetes_manifest")
_GENERATED_CONTEXT = regex(r"arn:[\w-]+:eks:.*:cluster/([\w-]+)|.*@([\w-]+)\.[\w-]+\.eksctl\.io")
"""The names that the AWS CLI and eksctl give a cluster's kubeconfig context."""


class Clusters:
    """Every method gives None when several clusters could be meant and nothing says which."""

    def __init__(self, infrastructure: Infrastructure) -> None:
        self.all: list[Cluster] = []
        self._infrastructure = infrastructure
        self._by_address: dict[tuple[int, str], Cluster] = {}
        self._by_name: dict[str, list[Cluster]] = defaultdict(list)
        self._by_graph: dict[int, list[Cluster]] = defaultdict(list)
        self._by_module: dict[tuple[int, str], list[Cluster]] = defaultdict(list)
        self._beneath: dict[Path, list[Cluster]] = defaultdict(list)
        self._of_overlay: dict[Overlay, Cluster | None] = {}
        self._claims: dict[Overlay, tuple[Cluster | None, tuple[bool, bool, bool]]] = {}
        self._elsewhere: dict[object, Cluster] = {}
        """For overlays and Applications that are for another environment than any cluster in sight."""
        self._variants = Variants()
        self.rivals = rival_overlays(infrastructure.manifests)
        for graph, resource in infrastructure.resources("aws_eks_cluster"):
            self._declare(graph, resource)
        for manifest in infrastructure.manifests:
            if (manifest.group, manifest.kind) in _CLUSTER_DOCUMENTS:
                body = manifest.body
                version = body.at("metadata", "version") if manifest.group == "eksctl.io" else UNSET
                version = version if version.is_given else body.at("spec", "kubernetesVersion")
                auto_mode = bool(body.at("autoModeConfig", "enabled").boolean)
                cluster = Cluster(name=manifest.name, root=manifest.root, directory=manifest.directory)
                cluster.manifest, cluster.version, cluster.auto_mode = manifest, version, auto_mode
                self._add(cluster)
        self._add_those_only_named()

    def of_resource(self, graph: Graph, resource: Resource, name: Value = UNSET) -> Cluster | None:
        """The cluster of a resource, given the argument that names it, if it has one."""
        return self._variants.choose(self._of_resource(graph, resource, name), graph.environment, graph.directory)

    def of_manifest(self, manifest: Manifest, names: Iterable[Value] = ()) -> Cluster | None:
        """The cluster of a Kubernetes object. `names` are values in it that may name one, such as discovery tags."""
        return self._variants.choose(self._of_manifest(manifest, names), manifest.environment, manifest.directory)

    def of_application(self, application: Manifest) -> Cluster | None:
        """Argo CD also deploys to other clusters than its own, under names of its own."""
        from checker.kubernetes.argo import is_for_own_cluster  # many runs meet no GitOps tool

        name, server = (application.body.at("spec", "destination", field) for field in ("name", "server"))
        cluster = self.of_manifest(application, (name, server))
        is_settled = server.refs or self._infrastructure.assumptions.cluster_paths
        if cluster is None or is_settled or (name.text and cluster.name == name.text):
            return cluster
        if _is_of_another_stage(name.text, cluster):
            return self._out_of_sight(application.directory, stages_in([name.text]))
        return self.of_workload(application, (name, server)) if is_for_own_cluster(application.body) else None

    def of_kube_context(self, release: Manifest, context: str) -> Cluster | None:
        """Any other name than a generated one is an alias, which tells only the stage."""
        generated = _GENERATED_CONTEXT.fullmatch(context)
        name = generated[1] or generated[2] if generated else context
        cluster = self.of_manifest(release, (Value(name),))
        if cluster is None or cluster.name == name or self._stated(release.home):
            return cluster
        if _is_of_another_stage(name, cluster):
            return self._out_of_sight(release.directory, stages_in([name]))
        return None if generated and cluster.name else self.of_workload(release)

    def of_workload(self, manifest: Manifest, names: Iterable[Value] = ()) -> Cluster | None:
        """Beside a production cluster, a file such as dns-dev.yaml may be for another one, or for a namespace."""
        cluster = self.of_manifest(manifest, names)
        if manifest.graph or manifest.overlay or not (cluster and manifest.span) or self._stated(manifest.home):
            return cluster
        return None if _is_of_another_stage(manifest.span.file.path.name, cluster) else cluster

    def of_overlay(self, overlay: Overlay) -> Cluster | None:
        return self._variants.choose(self._cluster_of_overlay(overlay), None, overlay.directory)

    def environments_of_root(self, graph: Graph, types: Iterable[str]) -> list[str | None]:
        """Those of the cluster that its resources of some types go to, if nothing in them says which one."""
        for resource in (resource for type_name in types for resource in graph.of_type(type_name)):
            found = self._of_resource(graph, resource, resource.values.at("cluster_name"))
            if variants := self._variants.open(found, graph.directory):
                return [cluster.environment for cluster in variants]
        return []

    def environments_of_manifest(self, manifest: Manifest) -> list[str | None]:
        """The same for an object. One that holds the name of some of those clusters goes to them alone."""
        variants = self._variants.open(self._of_manifest(manifest, ()), manifest.directory)
        texts = {value.text for value in manifest.body.walk()} if variants else set()
        named = [cluster for cluster in variants if cluster.name and cluster.name in texts]
        return [cluster.environment for cluster in named or variants]

    def _of_resource(self, graph: Graph, resource: Resource, name: Value = UNSET) -> Cluster | None:
        if found := self._named_by(graph, name) or self._stated(graph.directory):
            return found
        if name.text:
            return self._only_named(name.text, graph.root, graph.directory, graph)
        own = self._by_graph[id(graph)]
        if len(own) != 1 and not name.is_given and (found := self._of_provider(graph, resource)):
            return found
        for module in (*(call.address for call in reversed(resource.calls)), ""):
            if inside := self._by_module.get((id(graph), module)):
                return inside[0] if len(inside) == 1 else None
        if resource.type in _MAKE_NODES:
            closest = self._closest(graph.directory, None, graph)
            if all(self._is_another_teams(cluster, graph.root) for cluster in closest):
                return self._only_named(None, graph.root, graph.directory, graph)
        return self._nearest(graph.root, graph.directory, graph)

    def _is_another_teams(self, cluster: Cluster, root: str) -> bool:
        """Two roots that each have nodes share an undeclared cluster only if they take its name from one state."""
        if cluster.resource or cluster.manifest or cluster.root == root or cluster.root not in self._states:
            return False
        return self._states[cluster.root].isdisjoint(self._states.get(root, ()))

    @cached_property
    def _states(self) -> dict[str, set[str]]:
        """For each root with nodes, the keys of the remote states that name their cluster."""
        found: dict[str, set[str]] = {}
        for graph, group in self._infrastructure.resources(*_MAKE_NODES):
            states = filter(None, (graph.get(ref.address) for ref in group.values.at("cluster_name").refs))
            keys = (state.values.at("config", "key").text for state in states)
            found.setdefault(graph.root, set()).update(filter(None, keys))
        return found

    def _of_manifest(self, manifest: Manifest, names: Iterable[Value]) -> Cluster | None:
        for cluster in self._by_name.get(manifest.name, ()):
            if cluster.manifest is manifest:
                return cluster
        if found := self._stated(manifest.home, manifest.cluster_name):
            return found
        if manifest.installer:
            return self._of_manifest(manifest.installer, names)
        for name in names:
            if found := self._named_by(manifest.graph, name, manifest.directory):
                return found
        if manifest.graph and manifest.resource:
            return self.of_resource(manifest.graph, manifest.resource)
        if manifest.overlay:
            return self._cluster_of_overlay(manifest.overlay)
        return self._nearest(manifest.root, manifest.directory, None)

    def _cluster_of_overlay(self, overlay: Overlay) -> Cluster | None:
        """An overlay is not for a cluster that one of its rivals has a better claim on."""
        if overlay not in self._of_overlay:
            cluster, claim = self._claim(overlay)
            claims = map(self._claim, self.rivals.get(overlay, ()))
            if cluster and any(theirs is cluster and other > claim for theirs, other in claims):
                cluster = self._out_of_sight(overlay.directory, set())
            self._of_overlay[overlay] = cluster
        return self._of_overlay[overlay]

    def _claim(self, overlay: Overlay) -> tuple[Cluster | None, tuple[bool, bool, bool]]:
        """Its likeliest cluster, and whether that is stated, of its environment, and where it is applied from."""
        if overlay not in self._claims:
            folder = overlay.directory
            stated, own = self._stated(folder), stages_in(Path(display_path(folder)).parts)
            homes = [each.directory for each in overlay.appliers]
            applied = {cluster for home in homes for cluster in self._candidates(home)}
            candidates = self._candidates(folder)
            named = [cluster for cluster in candidates if cluster.name == folder.name]
            candidates = named or [cluster for cluster in candidates if cluster in applied] or candidates
            if not candidates:
                is_first = not self.all
                made = self._only_named(None, display_path(folder), folder, None) if is_first else None
                candidates = [made or self._out_of_sight(folder, own)]
            cluster = candidates[0] if len(candidates) == 1 else None
            words = (*Path(display_path(cluster.directory)).parts, cluster.name, cluster.environment) if cluster else ()
            is_alike = bool(named or own & stages_in(words))
            self._claims[overlay] = cluster, (stated is not None, is_alike, cluster in applied)
        return self._claims[overlay]

    def _candidates(self, folder: Path) -> list[Cluster]:
        return [stated] if (stated := self._stated(folder)) else self._closest(folder, None)

    def _out_of_sight(self, folder: Path, stages: set[str]) -> Cluster:
        """The overlays of one environment share it. Nothing else is matched with it by its folder."""
        key = frozenset(stages or stages_in(Path(display_path(folder)).parts)) or folder.name
        if key not in self._elsewhere:
            self._elsewhere[key] = Cluster(name=None, root=display_path(folder), directory=folder)
        return self._elsewhere[key]

    def named(self, name: str) -> list[Cluster]:
        return self._by_name.get(name, [])

    def _add_those_only_named(self) -> None:
        """Clusters that are declared elsewhere are all known before anything that names none looks for its own."""
        for graph, resource in self._infrastructure.resources(*_NAME_A_CLUSTER):
            if (name := resource.values.at("cluster_name")).text:
                self.of_resource(graph, resource, name)
        for graph, resource in self._infrastructure.resources(*_REACH_A_CLUSTER):
            if not self._by_graph[id(graph)] and not self._stated(graph.directory):
                self._of_provider(graph, resource)
        for graph, group in self._infrastructure.resources("aws_eks_node_group"):
            self.of_resource(graph, group, group.values.at("cluster_name"))

    def _declare(self, graph: Graph, resource: Resource) -> None:
        values = resource.values
        cluster = Cluster(
            name=values.at("name").text,
            root=graph.root,
            directory=graph.directory,
            resource=resource,
            graph=graph,
            version=values.at("version"),
            auto_mode=bool(values.block("compute_config").at("enabled").boolean),
        )
        self._by_address[id(graph), resource.address] = cluster
        self._add(cluster)

    def _add(self, cluster: Cluster) -> Cluster:
        self.all.append(cluster)
        if cluster.name:
            self._by_name[cluster.name].append(cluster)
        if cluster.graph:
            self._by_graph[id(cluster.graph)].append(cluster)
            calls = cluster.resource.calls if cluster.resource else ()
            for module in ("", *(call.address for call in calls)):
                self._by_module[id(cluster.graph), module].append(cluster)
        for folder in with_parents(cluster.directory):
            self._beneath[folder].append(cluster)
        return cluster

    def _only_named(self, name: str | None, root: str, directory: Path, graph: Graph | None) -> Cluster:
        """A cluster that is declared somewhere out of sight."""
        if name and graph and not self._by_graph[id(graph)]:
            # A cluster whose own name is unknown may be this one.
            nearest = self._closest(directory, None, graph)
            if len(nearest) == 1 and nearest[0].name is None and nearest[0].resource:
                return nearest[0]
        return self._add(Cluster(name=name, root=root, directory=directory, graph=graph))

    def _stated(self, path: Path, only: str = "") -> Cluster | None:
        """A path that several clusters list belongs to `only`, or else to one that is being checked."""
        stated = self._infrastructure.assumptions.cluster_paths
        names = [name for name, paths in stated.items() if any(map(path.is_relative_to, paths))]
        if only:
            names = [only]
        for name in names:
            members = [c for each in stated[name] for c in self._beneath.get(each, ())] or self.named(name)
            if members := self._variants.folded([cluster for cluster in members if cluster.name == name] or members):
                return members[0]
        return self._add(Cluster(name=names[0], root=names[0], directory=stated[names[0]][0])) if names else None

    def _named_by(self, graph: Graph | None, name: Value, directory: Path | None = None) -> Cluster | None:
        refs = name.refs if graph else ()
        for ref in refs:
            if found := self._by_address.get((id(graph), ref.address)):
                return found
        namesakes = self._by_name.get(name.text or "", [])
        own = [cluster for cluster in namesakes if graph and cluster.graph is graph]
        directory = graph.directory if graph else directory
        candidates = own or (self._closest(directory, name.text, graph) if namesakes and directory else [])
        if len(candidates) == 1 or own:
            return candidates[0]
        for ref in refs:
            looked_up = graph.get(ref.address) if graph and "aws_eks_cluster" in ref.address else None
            if looked_up and (inner := looked_up.values.at("name")).refs != name.refs:
                return self._named_by(graph, inner)
        return None

    def _of_provider(self, graph: Graph, resource: Resource) -> Cluster | None:
        settings = graph.providers().get(resource.provider, UNSET)
        found = {id(c): c for value in settings.walk() if (c := self._named_by(graph, value))}
        if len(found) == 1:
            return next(iter(found.values()))
        name = None if found else next(_looked_up_names(graph, settings), None)
        return self._only_named(name, graph.root, graph.directory, graph) if name else None

    def _nearest(self, root: str, directory: Path, graph: Graph | None) -> Cluster | None:
        closest = self._closest(directory, None, graph)
        if not closest:
            return self._only_named(None, root, directory, graph)
        return closest[0] if len(closest) == 1 else None

    def _closest(self, directory: Path, name: str | None, graph: Graph | None = None) -> list[Cluster]:
        """The clusters in the nearest folder that has any, leaving out those of another environment."""
        passed_over: set[Cluster] = set()  # further up, the folders that both lie in would seem to match
        last_resort: list[Cluster] = []
        for folder in with_parents(directory):
            if name is None:
                beneath = self._beneath.get(folder, [])
            else:
                beneath = [cluster for cluster in self._by_name[name] if folder in with_parents(cluster.directory)]
            beneath = [c for c in beneath if c not in passed_over and not _is_of_another_run(c, graph)]
            passed_over.update(beneath)
            depth = len(folder.parts)
            own = stages_in((*directory.parts[depth:], graph.environment if graph else None))
            rated = [(stages_in((*c.directory.parts[depth:], c.name, c.environment)), c) for c in beneath]
            found = [c for theirs, c in rated if own & theirs] or [c for theirs, c in rated if not (own and theirs)]
            found = [cluster for cluster in found if cluster.directory == folder] or found
            if not all(map(self._is_supposed, found)):
                return self._variants.folded(found)
            last_resort = last_resort or found
        return self._variants.folded(last_resort)

    def _is_supposed(self, cluster: Cluster) -> bool:
        """It stands for another environment's cluster, and must not draw shared workloads away from real nodes."""
        return not (cluster.name or cluster.resource or cluster.manifest or cluster.root in self._states)


def _is_of_another_stage(name: str | None, cluster: Cluster) -> bool:
    """Only production counts as apart, since the other stages often share a cluster."""
    own, theirs = stages_in([name]), stages_in((cluster.name, cluster.environment))
    return bool(own and theirs) and ("prod" in own) != ("prod" in theirs)


def _is_of_another_run(cluster: Cluster, graph: Graph | None) -> bool:
    """Whether it comes from the same root in another environment."""
    theirs = cluster.graph
    return bool(graph and theirs and theirs.root == graph.root and theirs.environment != graph.environment)


def _looked_up_names(graph: Graph, settings: Value) -> Iterator[str]:
    for value in settings.walk():
        for ref in value.refs:
            found = graph.get(ref.address) if "data.aws_eks_cluster" in ref.address else None
            if found and (name := found.values.at("name").text):
                yield name
