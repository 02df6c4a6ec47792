"""Reads the Kubernetes objects that lie in files, and follows them and the releases through the checkout."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from checker.config import Config
from checker.eks.interest import interest_of
from checker.engine.findings import RunContext
from checker.engine.loading.graphs import OpenRoot
from checker.engine.loading.inputs import Inputs
from checker.engine.loading.log import InputLog, with_exclude_advice
from checker.graph import UNSET, Graph, InputError
from checker.inputs.files import Files
from checker.inputs.scanner import scan
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.releases import terraform_release


def read_manifest_files(
    inputs: Inputs, roots: Collection[OpenRoot], context: RunContext, log: InputLog, *, render: bool
) -> list[Manifest]:
    config = context.config
    stated = context.stated.paths_to_read([root.graph for root in roots])
    paths = dict.fromkeys(_data_files(inputs.files, stated, config), False) | inputs.manifest_files
    applied = [manifest for root in roots for manifest in (*root.applied, *_helm_releases(root.graph))]
    if not (paths or applied or render):
        return []
    from checker.kubernetes.gitops import GitOpsReader  # many plans have no manifests

    renderer = None
    if render:
        from checker.kubernetes import helm, rendered

        with log.collecting():
            renderer = partial(rendered.render, helm.Helm())
    reader = GitOpsReader(context.repository, interest_of(config.assumptions), config.excludes, renderer)
    deployed = reader.read(paths, applied)
    log.unchecked += deployed.unchecked
    for path, error in deployed.problems.items():
        log.problems.append(error if paths.get(path) else with_exclude_advice(error, path, config))
    return deployed.manifests


def _helm_releases(graph: Graph) -> list[Manifest]:
    found = []
    with suppress(InputError, RecursionError):  # reported when the root is judged
        for resource in graph.of_type("helm_release"):
            if resource.remains:
                release = terraform_release(resource.values, graph.directory)
                found.append(
                    Manifest(
                        body=UNSET,
                        root=graph.root,
                        directory=graph.directory,
                        resource=resource,
                        graph=graph,
                        release=release,
                    )
                )
    return found


def _data_files(files: Files, paths: Collection[Path], config: Config) -> Iterator[Path]:
    for path in filter(files.contains, paths):
        if files.is_folder(path):
            yield from scan(files, path, config.excludes).data_files
        elif path.suffix in (".yaml", ".yml", ".json"):
            yield path
