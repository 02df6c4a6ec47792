"""A key at the wrong level of a NodeConfig. nodeadm ignores what it does not know."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.startups import faults_in_user_data
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict

if TYPE_CHECKING:
    from checker.eks.bootstrap.node_config import NodeConfig
    from checker.eks.bootstrap.start import NodeStartup

# From awslabs/amazon-eks-ami, nodeadm/doc/api.md. A key that is in no level may be a newer one, and passes.
_LEVELS = {
    "": "apiVersion kind metadata spec",
    "spec": "cluster containerd featureGates instance kubelet",
    "spec.cluster": "name apiServerEndpoint certificateAuthority cidr enableOutpost id",
    "spec.containerd": "config baseRuntimeSpec",
    "spec.instance": "localStorage storage environment network",
    "spec.instance.localStorage": "strategy mountPath disabledMounts",
    "spec.kubelet": "config flags maxPodsExpression",
    # The usual fields of a KubeletConfiguration.
    "spec.kubelet.config": "apiVersion kind featureGates allowedUnsafeSysctls clusterDNS clusterDomain "
    "containerLogMaxFiles containerLogMaxSize cpuCFSQuota cpuManagerPolicy evictionHard evictionMaxPodGracePeriod "
    "evictionSoft evictionSoftGracePeriod failSwapOn imageGCHighThresholdPercent imageGCLowThresholdPercent "
    "imageMaximumGCAge imageMinimumGCAge kubeAPIBurst kubeAPIQPS kubeReserved maxParallelImagePulls maxPods "
    "memoryManagerPolicy memorySwap podPidsLimit podsPerCore registerWithTaints registryBurst registryPullQPS "
    "reservedSystemCPUs serializeImagePulls shutdownGracePeriod shutdownGracePeriodCriticalPods systemReserved "
    "topologyManagerPolicy",
}
_HARMLESS = ("apiVersion", "kind", "metadata", "name", "id")


@node_check("setting_dropped", "A NodeConfig has a key at the wrong level.")
def misplaced_key(verdict: Verdict, assessment: Assessment) -> list[Fault]:
    return faults_in_user_data(verdict.node, assessment, _misplaced_keys)


def _misplaced_keys(startup: NodeStartup) -> Iterator[Fault]:
    for config in startup.configs if startup.boot.family in ("AL2023", None) else ():
        for level, known in _LEVELS.items():
            path = level.split(".") if level else []
            for key in config.body.at(*path).entries:
                if key not in (*known.split(), *_HARMLESS) and (home := _home_of(key, level)):
                    yield Fault(
                        severity="warning",
                        words=(key,),
                        summary=f"nodeadm ignores {key} {f'under {level}' if level else 'at the top'} of a NodeConfig",
                        span=config.place(*path, key) or startup.user_data_place,
                        caption=f"move it under {home}",
                        symptoms=(symptom_text("setting-dropped"),),
                        grounds=(f"{level}.{key}",),
                        cure=_one_level_down(config, [*path, key], home),
                    )


def _home_of(key: str, level: str) -> str:
    """Of the levels that have the key, the nearest."""
    homes = [home for home, keys in _LEVELS.items() if key in keys.split()]
    return max(homes, key=lambda home: home.startswith(level), default="")


def _one_level_down(config: NodeConfig, path: list[str], home: str) -> Cure | None:
    """For a key that has a line to itself, and whose parent is all that is missing."""
    *parents, parent = home.split(".")
    key, value = config.place(*path), config.body.at(*path)
    if not key or parents != path[:-1] or value.text is None or not config.body.at(*parents, parent).is_unset:
        return None
    indent = key.file.text[key.file.line_start(key.start) : key.start]
    if indent.strip() or key.text != path[-1] or "\n" in value.text:
        return None
    nested = f"{parent}:{key.file.newline}{indent}  {key.text}"
    return Cure(title=f"move {key.text} under {parent}", text=key, value=nested, rolls_nodes=True)
