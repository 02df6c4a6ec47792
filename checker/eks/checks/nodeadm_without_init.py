"""A script that is meant to join its node, and runs nodeadm without the command that does so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from checker.common.patterns import regex
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.startups import faults_in_user_data
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import HOLE

if TYPE_CHECKING:
    from checker.eks.bootstrap.shell import Command
    from checker.eks.bootstrap.start import NodeStartup
    from checker.eks.bootstrap.user_data import Shell

_OTHER_WAYS = r"nodeadm\b.*\sinit\b|nodeadm\.d\b|systemctl.*(?:nodeadm|kubelet)|ExecStart|kubeadm|\bk3s\b|\brke2\b"
_CONFIG_FILE = regex(r"(?:-c|--config|--config-source)[= ](?:file://)?(/[\w./-]+)")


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
