"""Why each verdict holds: its notes for people, and its grounds for comparing with a base."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.words import count, listed
from checker.eks.model import NodeSource, Setting
from checker.eks.nodes.options import Option
from checker.eks.nodes.provenance import call_notes
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Presence, Workload
from checker.graph import Explanation, Note, Span

_BOOTSTRAPPERS = {"AL2023": "nodeadm", "AL2": "bootstrap.sh", "Bottlerocket": "Bottlerocket"}
_MAX_DOUBTFUL_NAMED = 3


def loss(workloads: Sequence[Workload]) -> str:
    lacks = {lack.what for workload in workloads for lack in workload.needs if not lack.degrades}
    if "AWS credentials" in lacks:
        lacks.discard("region")
    is_one = len({workload.title for workload in workloads}) == 1
    if len(lacks) == 1 or (lacks and is_one):
        return f"{'its' if is_one else 'their'} {listed(sorted(lacks), most=3)}"
    return "access to IMDS"


def harm(verdict: Verdict) -> str:
    """Such as "the EBS CSI controller will lose its AWS credentials"."""
    victims = _victims(verdict)
    if all(map(verdict.survey.is_new, victims)):
        verb = "will not get"
    else:
        verb = "cannot get" if _was_broken(victims[0], verdict) else "will lose"
    return f"{listed((workload.title for workload in victims), most=3)} {verb} {loss(victims)}"


def _victims(verdict: Verdict) -> Sequence[Workload]:
    """The workloads that this change breaks, or else those that were broken already."""
    return [workload for workload in verdict.relying if not _was_broken(workload, verdict)] or verdict.relying


def _was_broken(workload: Workload, verdict: Verdict) -> bool:
    before = verdict.node.before
    return before is not None and before.pods_reach is False and verdict.survey.relied_before(workload, verdict.node)


def open_question(verdict: Verdict) -> str:
    if verdict.node.imds.pods_reach is None:
        return "cannot tell whether pods on these nodes reach IMDS"
    titles = listed((presence.workload.title for presence in _newest_first(verdict.doubtful)), most=3)
    return f"pods on these nodes cannot reach IMDS, and it is not clear whether that breaks {titles}"


def describe(name: str, setting: Setting, before: Setting | None) -> str:
    if setting.value is None:
        return setting.reason
    was = f"{before.value} → " if before and before.value not in (None, setting.value) else ""
    return f"{name} {was}{setting.value}: {setting.reason}"


def explain_verdict(verdict: Verdict) -> Explanation:
    node = verdict.node
    imds, before = node.imds, node.before
    if verdict.outcome == "disabled":
        return _disabled(verdict)
    hops, tokens = imds.hop_limit, imds.tokens
    cause = hops
    notes: list[Note] = []
    if hops.value is not None and tokens.value is None and imds.pods_reach is None:
        cause = tokens
        notes.append(Note("at hop limit 1, pods reach IMDS only if tokens are optional", hops.span))
    elif imds.pods_reach is None and imds.endpoint.value is None:
        cause = imds.endpoint
    elif imds.pods_reach is False and before and before.tokens.value == "optional" and before.hop_limit.value == 1:
        notes.append(Note(describe("tokens", tokens, before.tokens), tokens.span))
    if verdict.outcome == "access-lost" and verdict.reachable_peers:
        notes.append(peers_note(verdict))
    notes += _workload_notes(verdict)
    if verdict.outcome == "access-lost":
        notes += service_notes(verdict)
    if not verdict.relying:
        notes += verdict.survey.hints(node)
    if not cause.chosen:
        notes += call_notes(node)  # a module may be where the default or the doubt comes from
    notes += node.notes
    rests_on_calls = verdict.outcome == "access-lost" and hops.chosen
    if rests_on_calls:
        notes.append(
            Note(
                "the caller may be a script, a host agent, or a pod that has a role by now; "
                "if no pod here needs IMDS, say so with no_imds_needed in hopcheck.toml"
            )
        )
    elif verdict.outcome in ("access-lost", "blocked-by-default"):
        notes.append(Note("no known workload is sure to break, but any pod that uses the node role will"))
    # If the change itself closes the nodes, reports group the findings whichever workloads break.
    victims = [] if before and before.pods_reach and imds.pods_reach is False else losses_of(verdict)
    return Explanation(
        span=cause.span,
        caption=describe("hop limit", cause, before.hop_limit if before else None),
        cause=(imds.pods_reach, cause.chosen, cause.source, *victims),
        notes=tuple(dict.fromkeys(notes)),
        symptoms=symptoms_of(verdict) if imds.pods_reach is False else (),
        likely=rests_on_calls or is_likely(node) or has_doubtful_victims(verdict),
        grounds=_grounds(verdict),
        introduced=_introduced(verdict),
    )


def peers_note(verdict: Verdict) -> Note:
    peers = listed((peer.address for peer in verdict.reachable_peers), most=3)
    return Note(f"pods reach IMDS on all the running nodes of this cluster ({peers}), and can move here")


def symptoms_of(verdict: Verdict) -> tuple[str, ...]:
    return tuple(dict.fromkeys(workload.symptom for workload in _victims(verdict) if workload.symptom))


def service_notes(verdict: Verdict) -> Iterator[Note]:
    for use in verdict.service_uses:
        called = f"the node role {use.role} called {use.service} on {use.last_used}"
        yield Note(f"{called}, by IAM's report of {use.reported}, and nodes themselves do not use that service")


def why_access_is_lost(verdict: Verdict) -> str:
    """Completes "pods on these nodes will lose access to IMDS, "."""
    if not verdict.node.imds.hop_limit.chosen:
        return "through a default that nobody chose"
    calls = listed((f"{use.service} on {use.last_used}" for use in verdict.service_uses), most=3)
    return f"and a pod seems to use the node role, which called {calls}"


def losses_of(verdict: Verdict) -> list[tuple[str, list[str]]]:
    """Each kind of workload that breaks, and what it loses."""
    return sorted((workload.title, [lack.id for lack in workload.needs]) for workload in _victims(verdict))


def has_doubtful_victims(verdict: Verdict) -> bool:
    """Whether every workload that breaks is only likely, or is a placeholder that may have no instance."""
    doubts = [each.likely or (each.resource and each.resource.placeholder_for) for each in verdict.relying]
    return bool(doubts) and all(doubts)


def is_likely(node: NodeSource) -> bool:
    imds, resource = node.imds, node.resource
    hops = imds.hop_limit
    deciding = [hops] if isinstance(hops.value, int) and hops.value > 1 else [hops, imds.tokens]
    if any(setting.likely for setting in (*deciding, imds.endpoint)):
        return True
    if resource is None or resource.is_planned:
        return False
    if resource.placeholder_for:
        return True
    return any(call.doubt and (call.is_own_copy or hops.origin in ("default", None)) for call in resource.calls)


def _introduced(verdict: Verdict) -> bool | None:
    node = verdict.node
    workloads = [*verdict.relying, *(presence.workload for presence in verdict.doubtful)]
    if any(workload.introduced for workload in workloads):
        return True
    if node.change is None:
        return None
    if node.before is None or node.before.pods_reach != node.imds.pods_reach:
        return True
    # New labels or taints can let a workload onto nodes that were already blocked.
    resource = node.resource
    moved = resource and any(
        resource.before.at(n).plain() != resource.values.at(n).plain() for n in ("labels", "taint")
    )
    return bool(workloads and node.change == "changed" and moved) or (None if _lacks_plan(workloads) else False)


def _lacks_plan(workloads: Sequence[Workload]) -> bool:
    return any(workload.introduced is None and not workload.implied for workload in workloads)


def _newest_first(presences: Sequence[Presence]) -> list[Presence]:
    """New workloads come first, then those that surely run on the nodes."""
    return sorted(presences, key=lambda presence: (not presence.workload.introduced, not presence.runs))


def _doubt_notes(verdict: Verdict) -> Iterator[Note]:
    """If some workload surely breaks, doubtful ones are named only when they are new and it is not."""
    doubtful = _newest_first(verdict.doubtful)
    if any(workload.introduced for workload in verdict.relying):
        return
    if verdict.relying:
        doubtful = [presence for presence in doubtful if presence.workload.introduced]
    for presence in doubtful[:_MAX_DOUBTFUL_NAMED]:
        yield from presence.workload.notes
        if presence.runs is None:
            yield Note(f"{presence.workload.address} may run here: {presence.reason}", presence.workload.span)
    if rest := doubtful[_MAX_DOUBTFUL_NAMED:]:
        yield Note(f"`hopcheck explain` names {count(len(rest), 'more workload')} that may need IMDS here")


def _workload_notes(verdict: Verdict) -> Iterator[Note]:
    victims = _victims(verdict)
    for workload in sorted(victims, key=lambda workload: not workload.introduced):
        yield from workload.notes
    if others := [workload.address for workload in verdict.relying if workload not in victims]:
        yield Note(f"broken on these nodes before this change: {listed(others, most=3)}")
    yield from _doubt_notes(verdict)
    if verdict.relying or verdict.outcome == "undetermined" or verdict.node.imds.pods_reach is not False:
        return
    for presence in verdict.presences:
        workload = presence.workload
        if workload.reliance == "degrades" and presence.runs:
            yield from workload.notes
        elif workload.reliance == "relies" and presence.runs is False:
            yield Note(f"{workload.address} relies on IMDS but cannot run here: {presence.reason}", workload.span)


def _disabled(verdict: Verdict) -> Explanation:
    node = verdict.node
    endpoint, before = node.imds.endpoint, node.before
    program = node.traits.bootstrap_program or _BOOTSTRAPPERS.get(node.imds.ami_family or "", "the bootstrap program")
    return Explanation(
        span=endpoint.span,
        caption=describe("endpoint", endpoint, before.endpoint if before else None),
        notes=(
            Note(f"{program} reads IMDS on the host to join the cluster; hop limit 1 keeps pods out and lets it work"),
            *node.notes,
        ),
        symptoms=(symptom_text("never-become-nodes"),),
        grounds=_grounds(verdict),
        introduced=node.change and (before is None or before.endpoint.value != "disabled"),
    )


def explain_setting(node: NodeSource, option: Option) -> Explanation:
    setting: Setting = getattr(node.imds, option)
    before: Setting | None = getattr(node.before, option, None)
    return Explanation(
        span=setting.span,
        caption=describe(option.replace("_", " "), setting, before),
        likely=setting.likely,
        introduced=node.change and (before is None or before.value != setting.value),
    )


def _grounds(verdict: Verdict) -> tuple[str, ...]:
    """The values that decide a verdict. If one changes, a finding is new even though the base had it too."""
    node, imds = verdict.node, verdict.node.imds
    settings = {"hop limit": imds.hop_limit, "tokens": imds.tokens, "endpoint": imds.endpoint}
    grounds = [f"{name} {setting.value or _written(node, setting.span)}" for name, setting in settings.items()]
    # Karpenter has one default for all images.
    defaults = [setting for setting in (imds.hop_limit, imds.tokens) if not (setting.chosen or node.traits.has_pools)]
    if defaults:
        grounds.append(f"family {imds.ami_family}")
    if imds.ami_family is None and any(setting.value is None or setting.likely for setting in defaults):
        grounds += (f"image {each}" for each in _image(node))
    if node.pools:
        grounds.append("in use")  # a class makes no nodes until a pool names it
    if verdict.outcome == "undetermined":
        grounds += (presence.workload.address for presence in verdict.doubtful)
    return tuple(grounds)


def _image(node: NodeSource) -> Iterator[str]:
    """Its id, or else the code that looks it up."""
    if node.template is None or node.graph is None:
        yield _written(node, node.image_span)
        return
    image = node.template.values.at("image_id")
    yield image.text or _written(node, image.span)
    for source in filter(None, (node.graph.get(ref.address) for ref in image.refs)):
        yield from (value.text for value in source.values.walk() if value.text)


def _written(node: NodeSource, span: Span | None) -> str:
    """The code of one value. A whole block holds much that decides nothing."""
    return " ".join(span.text.split()) if span and span not in node.scopes else ""
