"""Settings that nodeadm ignores, and calls of it that join no node."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.patterns import regex
from checker.eks.bootstrap.node_config import NodeConfig
from checker.eks.bootstrap.shell import Command
from checker.eks.bootstrap.start import NodeStartup, faults_in_user_data
from checker.eks.bootstrap.user_data import Shell
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import HOLE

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
_OTHER_WAYS = r"nodeadm\b.*\sinit\b|nodeadm\.d\b|systemctl.*(?:nodeadm|kubelet)|ExecStart|kubeadm|\bk3s\b|\brke2\b"
_CONFIG_FILE = regex(r"(?:-c|--config|--config-source)[= ](?:file://)?(/[\w./-]+)")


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


@node_check("cannot_join", "A script runs nodeadm without `init`, and nothing else joins the node.")
def nodeadm_without_init(verdict: Verdict, assessment: Assessment) -> list[Fault]:
    return faults_in_user_data(verdict.node, assessment, _missing_init)


def _missing_init(startup: NodeStartup) -> Iterator[Fault]:
    boot, user_data = startup.boot, startup.user_data
    if boot.merged_by or boot.family not in ("AL2023", None) or startup.configs or not user_data.is_whole:
        return
    calls = [(shell, command) for shell in user_data.shells for command in shell.script.calls("nodeadm")]
    words = [word for _, command in calls for word in command.arguments]
    if not calls or any(word.text == "init" or word.text[:1] in ("$", "`", HOLE) for word in words):
        return
    if user_data.mentions(_OTHER_WAYS) or startup.runs_unseen_code or (startup.calls and not boot.family):
        return
    shell, command = calls[-1]
    program = command.run_words[0]
    yield Fault(
        # An image of the team's own may join by itself.
        severity="error" if boot.is_stock_image else "warning",
        summary="these nodes cannot join the cluster: their script runs nodeadm without init",
        span=startup.place(shell.text, program.start, program.end),
        caption="run nodeadm init --config-source file://PATH",
        symptoms=(startup.join_symptom,),
        likely=not boot.is_stock_image,
        cure=_with_init(shell, command),
    )


def _with_init(shell: Shell, command: Command) -> Cure | None:
    """For a call whose only argument is the file of its NodeConfig."""
    if not command.arguments:
        return None
    first, last = command.arguments[0].start, command.arguments[-1].end
    written, span = shell.text.string[first:last], shell.text.span(first, last)
    if not (span and span.text == written and (file := _CONFIG_FILE.fullmatch(written))):
        return None
    return Cure(title="run nodeadm init", text=span, value=f"init --config-source file://{file[1]}", rolls_nodes=True)
