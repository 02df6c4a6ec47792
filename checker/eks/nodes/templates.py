"""Which launch template a group uses, and which version of it."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.common.caching import cached_method
from checker.eks import awscc
from checker.eks.clusters import Accounts, Neighbour
from checker.eks.model import Boot, Launch, Setting
from checker.eks.nodes import options
from checker.eks.nodes.images import image_of
from checker.eks.nodes.options import TERRAFORM_NAMES, Layer
from checker.eks.symptoms import symptom_text
from checker.graph import UNSET, Explanation, Graph, Note, Resource, Span, Value, unknown, wrap
from checker.graph.resource import own_spans

TEMPLATE_TYPES = (
    "aws_launch_template",
    "awscc_ec2_launch_template",
    "data.aws_launch_template",
    "aws_launch_configuration",
)
_VERSION_ATTRIBUTES = {"latest_version": "$Latest", "default_version": "$Default"}
_ENDPOINT_LEFT_OUT = Setting(
    value="enabled", set_by="EC2", reason="the plan shows no value for it, so it seems to be left out", likely=True
)


class TemplateReference(Struct, frozen=True):
    """How a group names its template."""

    id: Value = UNSET
    name: Value = UNSET
    version: Value = UNSET

    @classmethod
    def of(cls, block: Value, prefix: str = "") -> TemplateReference:
        return cls(block.at(f"{prefix}id"), block.at(f"{prefix}name"), block.at("version"))


class TemplateInUse(Struct, frozen=True, kw_only=True):
    """A template as a group uses it."""

    template: Resource | None = None
    values: Value | None = None
    """The arguments of the template version in use; None when they cannot be read."""
    gap: str = ""
    """Why they cannot be read."""
    stale: Explanation | None = None
    neighbour: Neighbour | None = None
    """If `template` is a data source, the template of that name in another root."""
    observed: Layer | None = None
    """The settings of a version that only the account shows."""

    def layer(self, group: Resource) -> Layer:
        if self.observed:
            return self.observed
        if self.template is None or self.values is None:
            return options.undetermined(
                self.gap, by="launch template", place=group.place(group.values.block("launch_template"))
            )
        by = "launch configuration" if self.template.type == "aws_launch_configuration" else "launch template"
        block = self.values.block("metadata_options")
        place = caller_of(self.template)
        other = self.neighbour
        subject = f"their {by}" if self.template.module else self.template.address
        if other:
            subject = f"the launch template that {other.graph.root} makes"
        written = options.written(block, TERRAFORM_NAMES, by=by, subject=subject, place=place)
        if other:  # unless it is stated, the two roots may be applied to different accounts
            is_guess, folder = other.is_guess, other.graph.directory
            return lambda option: (own := written(option)) and replace(own, likely=is_guess, neighbour=folder)
        if self.template.span is None and _seems_to_leave_endpoint_out(block):
            return lambda option: _ENDPOINT_LEFT_OUT if option == "endpoint" else written(option)
        return written

    @property
    def requires_tokens(self) -> bool:
        return self.values is not None and self.values.block("metadata_options").at("http_tokens").text == "required"

    def options_span(self, group: Resource) -> Span | None:
        """Where a missing IMDS setting would be written."""
        if self.template is None or self.values is None:
            return group.blame
        return self.template.place(self.values.block("metadata_options"))


def user_data_of(template: Value) -> Value:
    """A launch configuration has a second argument for it."""
    encoded = template.at("user_data_base64")
    return encoded if encoded.is_given else template.at("user_data")


def template_boot(graph: Graph, in_use: TemplateInUse, evidence: ClusterEvidence, *, is_before: bool = False) -> Boot:
    """For nodes that get both their image and all their user data from the template."""
    image_id = in_use.values.at("image_id") if in_use.values else UNSET
    image = image_of(graph, image_id, evidence)
    return Boot(
        user_data=user_data_of(in_use.values) if in_use.values else unknown(in_use.gap),
        family=image.family,
        named_family=image.family,
        is_stock_image=image.is_stock,
        image_span=image_id.own_span or image.span,
        graph=graph,
        is_before=is_before,
    )


def launch_of(in_use: TemplateInUse | None, reference: TemplateReference) -> Launch:
    if in_use is None or (in_use.template and in_use.template.type == "aws_launch_configuration"):
        return Launch()
    image = in_use.values.at("image_id") if in_use.values else UNSET
    return Launch(
        image=image.text if image.known_text.startswith("ami-") else None,
        has_template=True,
        template_id=reference.id.text or None,
        template_version=reference.version.text if reference.version.integer else None,
        is_unread=in_use.values is None,
        is_image_unknown=image.is_unknown,
    )


def observed_template(
    evidence: ClusterEvidence, name: str, version: str | None, place: Span | None
) -> TemplateInUse | None:
    """`name` may be an id."""
    seen = evidence.template(name, version)
    if seen is None:
        return None
    reason = f"set in version {seen.version} of the launch template {seen.name or seen.id}, {evidence.label}"
    layer = options.observed(seen.options, by="launch template", reason=reason, place=place, chosen=True)
    is_guess = version == "$Latest" and not seen.is_latest
    block = {name: getattr(seen.options, option) for option, name in TERRAFORM_NAMES.items()}
    user_data = unknown("the user data of an observed launch template is not read")
    return TemplateInUse(
        values=wrap({"image_id": seen.image, "metadata_options": [block], "user_data": user_data}),
        observed=lambda option: (setting := layer(option)) and replace(setting, likely=is_guess),
    )


def _seems_to_leave_endpoint_out(block: Value) -> bool:
    """A plan hides the expressions of a `dynamic` block, and shows what that leaves out as unknown."""
    endpoint = block.at("http_endpoint")
    return endpoint.is_unknown and not endpoint.refs and block.at(TERRAFORM_NAMES["hop_limit"]).integer is not None


def caller_of(resource: Resource) -> Span | None:
    """Where the user could overrule a module's default."""
    if resource.span != resource.blame:
        return resource.blame
    return next(own_spans(resource.calls), resource.blame)


class Templates:
    """The launch templates of one root."""

    def __init__(self, graph: Graph, accounts: Accounts) -> None:
        self._graph = graph
        self._accounts = accounts

    def after(
        self, group: Resource, reference: TemplateReference, type_name: str = "aws_launch_template"
    ) -> TemplateInUse:
        template = self._by_reference(reference) or self._by_name(reference, type_name, before=False)
        is_only_planned = group.is_planned and group.span is None
        if template is None and is_only_planned and group.module and not (reference.id.text or reference.name.text):
            # A plan hides references that pass through locals, but a module's only template is surely the group's.
            siblings = self._index(type_name, "module").get(group.module, [])
            template = siblings[0] if len(siblings) == 1 and not reference.id.refs else None
        if template is None:
            return TemplateInUse(gap=_why_unlinked(reference, has_source=group.span is not None))
        referred = {ref.attribute for ref in reference.version.refs if ref.address == template.address}
        if template.type.startswith("data.") and template.values.at("latest_version").text is None:
            named = self._looked_up(template)
            if named is None and (elsewhere := self._in_another_root(template)):
                return elsewhere
            if named is None:
                advice = "from the account; check a plan, or add it with --observed"
                when = "only at apply" if template.is_planned else advice
                return TemplateInUse(gap=f"{template.address} is read {when}")
            template = named
            referred |= {ref.attribute for ref in reference.version.refs if ref.address == named.address}
        return _version_in_use(group, template, reference.version, referred)

    def with_evidence(
        self, in_use: TemplateInUse, group: Resource, reference: TemplateReference, evidence: ClusterEvidence
    ) -> TemplateInUse:
        """Uses the account's snapshot for a template version that the checked files do not show."""
        if in_use.values is not None:
            return in_use
        names, version = [reference.id, reference.name], reference.version.text or None
        if (lookup := self._by_reference(reference)) and lookup.type.startswith("data."):
            names += [lookup.values.at("id"), *_names_sought(lookup)]
        if reference.version.is_unknown:
            attributes = {ref.attribute for ref in reference.version.refs}
            if len(attributes) != 1 or (version := _VERSION_ATTRIBUTES.get(attributes.pop())) is None:
                return in_use
        place = group.place(reference.version, reference.id, reference.name)
        found = (observed_template(evidence, name.text, version, place) for name in names if name.text)
        seen = next(filter(None, found), None)
        return replace(seen, template=in_use.template, stale=in_use.stale) if seen else in_use

    def before(self, reference: TemplateReference, type_name: str = "aws_launch_template") -> TemplateInUse:
        template = self._by_name(reference, type_name, before=True)
        if template is None:
            return TemplateInUse(gap="its launch template was not in this state")
        latest, default = (template.before.at(name).text for name in ("latest_version", "default_version"))
        written = reference.version.text or "$Default"
        if {"$Latest": latest, "$Default": default}.get(written, written) != latest:
            return TemplateInUse(template=template, gap="it ran an older version of its launch template")
        return TemplateInUse(template=template, values=template.before)

    def _looked_up(self, lookup: Resource) -> Resource | None:
        """The template of this root that a data source finds: by id, by name or by a filter on the name."""
        for name in _names_sought(lookup):
            sought = TemplateReference(lookup.values.at("id"), name)
            found = self._by_reference(sought) or self._by_name(sought, "aws_launch_template", before=False)
            if found and not found.type.startswith("data."):
                return found
        return None

    def _in_another_root(self, lookup: Resource) -> TemplateInUse | None:
        """The only template of that name among the roots that may be in the same account."""
        names = () if lookup.is_planned else {name.text for name in _names_sought(lookup) if name.text}
        found = [
            each
            for name in names
            for each in self._accounts.neighbours(self._graph, lookup, "aws_launch_template", name)
        ]
        if len(found) != 1:
            return None
        return TemplateInUse(template=lookup, values=found[0].resource.values, neighbour=found[0])

    def _by_reference(self, reference: TemplateReference) -> Resource | None:
        refs = (*reference.id.refs, *reference.name.refs)
        referred = filter(None, (self._graph.get(ref.address) for ref in refs))
        found = {each.address: awscc.translated(each) for each in referred if each.type in TEMPLATE_TYPES}
        # An attribute of a data source that was given as its argument refers to both.
        if len(found) > 1:
            made = [each for each in found.values() if not each.type.startswith("data.")]
            lookups = (self._looked_up(each) for each in found.values() if each not in made)
            if len(made) == 1 and all(target and target.address == made[0].address for target in lookups):
                return made[0]
        if len(found) != 1:
            return None
        [template] = found.values()
        # A plan lists every reference of a conditional, so a known id overrules them.
        is_other = reference.id.text and template.values.at("id").text not in (None, reference.id.text)
        return None if is_other else template

    def _by_name(self, reference: TemplateReference, type_name: str, *, before: bool) -> Resource | None:
        for argument, value in (("id", reference.id), ("name", reference.name)):
            if not value.text:
                continue
            for kind in (type_name, f"data.{type_name}"):
                if found := self._index(kind, argument, before=before).get(value.text):
                    return found[0]
        return None

    @cached_method
    def _index(self, type_name: str, argument: str, *, before: bool = False) -> dict[str | None, list[Resource]]:
        index = defaultdict(list)
        for template in awscc.of_type(self._graph, type_name):
            if before or template.remains:
                values = template.before if before else template.values
                index[template.module if argument == "module" else values.at(argument).text].append(template)
        return index


def _names_sought(lookup: Resource) -> list[Value]:
    names = [lookup.values.at("name")]
    for condition in lookup.values.at("filter").elements:
        if condition.at("name").text == "launch-template-name" and len(condition.at("values").elements) == 1:
            names += condition.at("values").elements
    return names


def _why_unlinked(reference: TemplateReference, *, has_source: bool) -> str:
    if reference.id.text or reference.name.text:
        return "its launch template is not in this root; add it with --observed, or look it up and check a plan"
    if not has_source:
        return "the plan does not show which launch template it uses; add the source with --source"
    why = reference.id.unknown_reason or reference.name.unknown_reason or "it names none"
    return f"its launch template is not known: {why}"


def _version_in_use(group: Resource, template: Resource, version: Value, referred: set[str]) -> TemplateInUse:
    """`referred` are the attributes of the template that the version's expression names."""
    current = TemplateInUse(template=template, values=template.values)
    is_versioned = template.is_planned and template.type != "aws_launch_configuration"
    if not is_versioned or template.is_created:
        return current
    changes = _imds(template.before) != _imds(template.values)
    prior = template.before.at("latest_version").integer or 0
    planned = template.values.at("latest_version")
    latest = prior + 1 if changes or planned.integer is None else planned.integer
    number = version.integer
    # A condition or ignore_changes can pin a version that refers to the latest.
    if version.text == "$Latest" or ("latest_version" in referred and number in (None, planned.integer)):
        return current
    if version.text == "$Default" or not version.is_given or "default_version" in referred:
        follows = template.values.at("update_default_version").boolean and latest != prior
        number = latest if follows else template.values.at("default_version").integer
    if number == latest or (number is None and latest != prior):
        return current
    stale = None
    if changes:
        stale = Explanation(
            span=group.place(version),
            caption=f"stays on version {number}; the new settings are in version {latest}",
            notes=(
                Note(f"{template.address} changes its metadata_options, which makes a new version", template.blame),
            ),
            symptoms=(symptom_text("stale-template"),),
            introduced=True,
        )
    if number == prior:
        return TemplateInUse(template=template, values=template.before, stale=stale)
    gap = f"it uses version {number} of {template.address}, and only the settings of version {latest} are known"
    return TemplateInUse(
        template=template, gap=gap if number else "the version of its launch template is not known", stale=stale
    )


def _imds(template: Value) -> list[object]:
    block = template.block("metadata_options")
    settings = [options.parse(option, block.at(name)) for option, name in TERRAFORM_NAMES.items()]
    return [None if setting == "enabled" else setting for setting in settings]
