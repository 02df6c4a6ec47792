"""Which launch template a group uses, and which version of it."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.eks import awscc
from checker.eks.clusters import Accounts, Neighbour
from checker.eks.model import Launch, Setting
from checker.eks.nodes import options
from checker.eks.nodes.options import TERRAFORM_NAMES, Layer
from checker.eks.symptoms import symptom_text
from checker.graph import UNSET, Explanation, Graph, Note, Resource, Span, Value, unknown, wrap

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


class Choice(Struct, frozen=True):
    """How a group names its template."""

    id: Value = UNSET
    name: Value = UNSET
    version: Value = UNSET

    @classmethod
    def of(cls, block: Value, prefix: str = "") -> Choice:
        return cls(block.at(f"{prefix}id"), block.at(f"{prefix}name"), block.at("version"))


class TemplateInUse(Struct, frozen=True, kw_only=True):
    """A template as a group uses it."""

    template: Resource | None = None
    values: Value | None = None
    """The arguments of the template version in use; None when they cannot be read."""
    gap: str = ""
    """Why they are not."""
    stale: Explanation | None = None
    neighbour: Neighbour | None = None
    """In another root, the template of the name that `template` looks up."""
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

    def lacking(self, group: Resource) -> Span | None:
        """The block that leaves a setting out."""
        if self.template is None or self.values is None:
            return group.blame
        return self.template.place(self.values.block("metadata_options"))


def launch_of(used: TemplateInUse | None, choice: Choice) -> Launch:
    if used is None or (used.template and used.template.type == "aws_launch_configuration"):
        return Launch()
    image = used.values.at("image_id") if used.values else UNSET
    return Launch(
        image=image.text if image.known_text.startswith("ami-") else None,
        has_template=True,
        template_id=choice.id.text or None,
        template_version=choice.version.text if choice.version.integer else None,
        is_unread=used.values is None,
        is_open=image.is_unknown,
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
    spans = (span for call in reversed(resource.calls) for span in (call.entry, call.span))
    return next((span for span in spans if span and span.file.owned), resource.blame)


class Templates:
    """The launch templates of one root."""

    def __init__(self, graph: Graph, accounts: Accounts) -> None:
        self._graph = graph
        self._accounts = accounts
        self._indexes: dict[str, dict[str | None, list[Resource]]] = {}

    def after(self, group: Resource, choice: Choice, type_name: str = "aws_launch_template") -> TemplateInUse:
        template = self._by_reference(choice) or self._by_name(choice, type_name, before=False)
        is_only_planned = group.is_planned and group.span is None
        if template is None and is_only_planned and group.module and not (choice.id.text or choice.name.text):
            # A plan hides references that pass through locals, but a module's only template is surely the group's.
            siblings = self._index(type_name, "module").get(group.module, [])
            template = siblings[0] if len(siblings) == 1 and not choice.id.refs else None
        if template is None:
            return TemplateInUse(gap=_why_unlinked(choice, has_source=group.span is not None))
        referred = {ref.attribute for ref in choice.version.refs if ref.address == template.address}
        if template.type.startswith("data.") and template.values.at("latest_version").text is None:
            named = self._looked_up(template)
            if named is None and (elsewhere := self._in_another_root(template)):
                return elsewhere
            if named is None:
                when = (
                    "only at apply"
                    if template.is_planned
                    else "from the account; check a plan, or add it with --observed"
                )
                return TemplateInUse(gap=f"{template.address} is read {when}")
            template = named
            referred |= {ref.attribute for ref in choice.version.refs if ref.address == named.address}
        return _version_in_use(group, template, choice.version, referred)

    def with_evidence(
        self, used: TemplateInUse, group: Resource, choice: Choice, evidence: ClusterEvidence
    ) -> TemplateInUse:
        """Fills in a version that is not in sight from the account."""
        if used.values is not None:
            return used
        names, version = [choice.id, choice.name], choice.version.text or None
        if (lookup := self._by_reference(choice)) and lookup.type.startswith("data."):
            names += [lookup.values.at("id"), *_names_sought(lookup)]
        if choice.version.is_unknown:
            attributes = {ref.attribute for ref in choice.version.refs}
            if len(attributes) != 1 or (version := _VERSION_ATTRIBUTES.get(attributes.pop())) is None:
                return used
        place = group.place(choice.version, choice.id, choice.name)
        found = (observed_template(evidence, name.text, version, place) for name in names if name.text)
        seen = next(filter(None, found), None)
        return replace(seen, template=used.template, stale=used.stale) if seen else used

    def before(self, choice: Choice, type_name: str = "aws_launch_template") -> TemplateInUse:
        template = self._by_name(choice, type_name, before=True)
        if template is None:
            return TemplateInUse(gap="its launch template was not in this state")
        latest, default = (template.before.at(name).text for name in ("latest_version", "default_version"))
        version = {"$Latest": latest, "$Default": default, "": default, None: default}.get(
            choice.version.text, choice.version.text
        )
        if version != latest:
            return TemplateInUse(template=template, gap="it ran an older version of its launch template")
        return TemplateInUse(template=template, values=template.before)

    def _looked_up(self, lookup: Resource) -> Resource | None:
        """The template of this root that a data source finds: by id, by name or by a filter on the name."""
        for name in _names_sought(lookup):
            sought = Choice(lookup.values.at("id"), name)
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
        return (
            TemplateInUse(template=lookup, values=found[0].resource.values, neighbour=found[0])
            if len(found) == 1
            else None
        )

    def _by_reference(self, choice: Choice) -> Resource | None:
        refs = (*choice.id.refs, *choice.name.refs)
        referred = filter(None, (self._graph.get(ref.address) for ref in refs))
        found = {each.address: awscc.translated(each) for each in referred if each.type in TEMPLATE_TYPES}
        # An attribute of a data source that was given as its argument refers to both.
        if len(found) > 1:
            made = [each for each in found.values() if not each.type.startswith("data.")]
            lookups = (self._looked_up(each) for each in found.values() if each not in made)
            if len(made) == 1 and all(target and target.address == made[0].address for target in lookups):
                return made[0]
        if choice.id.text and len(found) == 1:
            # A plan lists every reference of a conditional, so a known id overrules them.
            own_id = next(iter(found.values())).values.at("id")
            return None if own_id.text not in (None, choice.id.text) else next(iter(found.values()))
        return next(iter(found.values())) if len(found) == 1 else None

    def _by_name(self, choice: Choice, type_name: str, *, before: bool) -> Resource | None:
        for argument, value in (("id", choice.id), ("name", choice.name)):
            if not value.text:
                continue
            for kind in (type_name, f"data.{type_name}"):
                if found := self._index(kind, argument, before=before).get(value.text):
                    return found[0]
        return None

    def _index(self, type_name: str, argument: str, *, before: bool = False) -> dict[str | None, list[Resource]]:
        key = f"{type_name} {argument} {before}"
        if key not in self._indexes:
            index = self._indexes[key] = defaultdict(list)
            for template in awscc.of_type(self._graph, type_name):
                if before or template.remains:
                    values = template.before if before else template.values
                    index[template.module if argument == "module" else values.at(argument).text].append(template)
        return self._indexes[key]


def _names_sought(lookup: Resource) -> list[Value]:
    names = [lookup.values.at("name")]
    for condition in lookup.values.at("filter").elements:
        if condition.at("name").text == "launch-template-name" and len(condition.at("values").elements) == 1:
            names += condition.at("values").elements
    return names


def _why_unlinked(choice: Choice, *, has_source: bool) -> str:
    if choice.id.text or choice.name.text:
        return "its launch template is not in this root; add it with --observed, or look it up and check a plan"
    if not has_source:
        return "the plan does not show which launch template it uses; add the source with --source"
    return (
        f"its launch template is not known: {choice.id.unknown_reason or choice.name.unknown_reason or 'it names none'}"
    )


def _version_in_use(group: Resource, template: Resource, version: Value, referred: set[str]) -> TemplateInUse:
    """`referred` are the attributes of the template that the version's expression names."""
    current = TemplateInUse(template=template, values=template.values)
    if (
        not template.is_planned
        or template.action in ("create", "replace")
        or template.type == "aws_launch_configuration"
    ):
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
