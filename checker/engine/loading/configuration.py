"""Which configuration a run has, and where it does not fit what is checked."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from checker.config import Config, find_config, load_config
from checker.engine.loading.log import InputLog
from checker.engine.request import Request
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.inputs.disk import DISK, Tree
from checker.inputs.files import absolute, repository_of
from checker.inputs.scanner import TERRAFORM_SUFFIXES, TERRAGRUNT_FILE
from checker.topology.clusters.map import ClusterMap
from checker.topology.targets import Target


def configuration(request: Request, tree: Tree = DISK) -> Config:
    """A plan is often stored outside the repository, and is then governed by the working directory."""
    start = named_paths(request)[0]
    is_source = DISK.is_folder(start) or start.name.endswith((*TERRAFORM_SUFFIXES, TERRAGRUNT_FILE))
    if not (is_source or find_config(start, tree) or repository_of(start)):
        start = absolute(".")
    return load_config(start, absolute(request.config) if request.config else None, tree)


def named_paths(request: Request) -> list[Path]:
    paths = [path for path in (request.source, *request.paths) if path and os.fspath(path) != "-"]
    return [absolute(path) for path in paths or ["."]]


def check_configuration_fits(
    request: Request, config: Config, targets: Sequence[Target], clusters: ClusterMap, log: InputLog
) -> None:
    """Reports what the user wrote in a configuration and this run does not apply."""
    if not request.config:
        for target in targets:
            _check_governed(target, config, log)
    if config.path and config.path.parent in named_paths(request):
        _check_cluster_names(config, config.path.parent, clusters, log)
        for entry, pattern in clusters.stated.unmatched:
            address, reason = f"cluster/{entry.name}", f"`{pattern.text}` in its [[clusters]] paths matches nothing"
            log.unchecked.append(Unchecked(display_path(pattern.folder), address, reason, may_hold_nodes=False))


def _check_governed(target: Target, config: Config, log: InputLog) -> None:
    """A run has one configuration, so a root that is governed by another is reported."""
    root = target.root
    if root is None or root.file or (own := find_config(root.directory)) == config.path:
        return
    if config.path is None or root.directory.is_relative_to(config.path.parent):
        if own:
            reason = "only one hopcheck.toml is read in a run, and this is a second; check its folder alone"
            log.unchecked.append(Unchecked(display_path(own.parent), own.name, reason, may_hold_nodes=False))
    elif target.plan is None:
        cause = f"it lies outside the folder of {display_path(config.path)}, which governs this run"
        hint = "check it separately, or choose one file for all with --config"
        log.problems.append(InputError(root.name, cause, hint=hint))


def _check_cluster_names(config: Config, folder: Path, clusters: ClusterMap, log: InputLog) -> None:
    names = {*(cluster.name for cluster in clusters.all), *(entry.name for entry in config.clusters)}
    if not names or None in names:
        return
    for workload in config.assumptions.workloads:
        if (cluster := workload.at("cluster").text) and cluster not in names:
            address, reason = f"Workload/{workload.at('name').text}", f"no checked cluster is named {cluster}"
            log.unchecked.append(Unchecked(display_path(folder), address, reason, may_hold_nodes=False))
