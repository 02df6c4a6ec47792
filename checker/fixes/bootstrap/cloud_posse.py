"""User data for cloudposse/eks-node-group, which writes the format of each family itself."""

from __future__ import annotations

from checker.common.words import listed
from checker.community.groups import ModuleGroup
from checker.edits import NoPatchError
from checker.edits.changes import indentation
from checker.edits.operations import Put, Remove, Rename, slot_of
from checker.edits.values import Code, inline
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT
from checker.eks.bootstrap.user_data import NODE_CONFIG, SHELL_SCRIPT, Part
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.documents import heredoc
from checker.fixes.bootstrap.flags import KUBELET_FLAGS, NodeSettings, kubelet_flags_of
from checker.fixes.bootstrap.reading import serves_bootstrap
from checker.fixes.bootstrap.translator import Translator
from checker.fixes.bootstrap.written_text import WrittenText
from checker.terraform.source.slots import Frame
from checker.terraform.syntax.nodes import Block, Expression, Literal, Tuple

OVERRIDE = "userdata_override_base64"
_SCRIPTS, _FLAGS = "before_cluster_joining_userdata", "kubelet_additional_options"
_BOOTSTRAP_FLAGS, _LATER_SCRIPTS = "bootstrap_additional_options", "after_cluster_joining_userdata"


def translate_group(translator: Translator, group: ModuleGroup) -> None:
    for name in (_SCRIPTS, _LATER_SCRIPTS):
        if any(serves_bootstrap(Part(SHELL_SCRIPT, script)) for script in group.argument(name).elements):
            raise NoPatchError(f"{name} calls or configures bootstrap.sh")
    has_own_image = group.argument("ami_image_id").is_given
    refused = [name for name in (_BOOTSTRAP_FLAGS, _LATER_SCRIPTS) if group.argument(name).is_given]
    if refused and has_own_image:
        raise NoPatchError(f"the module does not take {listed(refused)} on AL2023")
    if _LATER_SCRIPTS in refused:
        _move_later_scripts(translator)
    if _BOOTSTRAP_FLAGS in refused:
        _move_bootstrap_flags(translator, group)
    if has_own_image:
        _override(translator)


def _call(translator: Translator, name: str) -> tuple[Block, Frame]:
    """The call of the module, as the place for an argument."""
    node, context = translator.node, translator.context
    assert node.resource is not None
    instance = context.site(node.graph, node.resource).instance
    own_call = instance.caller.block if instance.caller else None
    for slot in context.tracer(node.graph).variable_slots(instance, name):
        call = slot.holder
        if isinstance(call, Block) and call is own_call and slot.frame and not call.span.file.is_json:
            return call, slot.frame
    raise NoPatchError(f"{name} cannot be added to the module call in your files")


def _joined(*lists: Expression | list[str]) -> Code:
    """One list with the elements of all."""
    texts = [inline(list(each)) if isinstance(each, list) else each.span.text for each in lists]
    if len(texts) > 1 and all(isinstance(each, list | Tuple) for each in lists) and "\n" not in "".join(texts):
        return Code(f"[{', '.join(filter(None, (text[1:-1].strip(' ,') for text in texts)))}]")
    return Code(f"concat({', '.join(texts)})" if len(texts) > 1 else texts[0])


def _move_later_scripts(translator: Translator) -> None:
    call, frame = _call(translator, _SCRIPTS)
    earlier, later = call.body.attributes.get(_SCRIPTS), call.body.attributes[_LATER_SCRIPTS]
    if earlier:
        both = _joined(earlier.expression, later.expression)
        translator.operations += [Put(slot_of(call, _SCRIPTS, frame), both), Remove(later.span)]
    else:
        translator.operations.append(Rename(later.span, _SCRIPTS))
    translator.note_scripts(had_later_commands=True)


def _move_bootstrap_flags(translator: Translator, group: ModuleGroup) -> None:
    """On AL2023 the module takes only kubelet flags, which it adds to EKS's own NodeConfig."""
    call, frame = _call(translator, _FLAGS)
    written, earlier = call.body.attributes[_BOOTSTRAP_FLAGS], call.body.attributes.get(_FLAGS)
    elements = written.expression.elements if isinstance(written.expression, Tuple) else (written.expression,)
    if not all(isinstance(element, Literal) for element in elements):
        raise NoPatchError(f"the flags in {_BOOTSTRAP_FLAGS} are computed by Terraform")
    options = " ".join(option.known_text for option in group.argument(_BOOTSTRAP_FLAGS).elements)
    text = WrittenText(written.span, frame)
    settings = translator.script(text, f"{BOOTSTRAP_SCRIPT} name {options}", is_merged=True).settings
    if others := [field for field in settings.fields if field != KUBELET_FLAGS]:
        raise NoPatchError(f"the module has no argument for {listed(others)}")
    given = " ".join(option.known_text for option in group.argument(_FLAGS).elements)
    if flags := [flag for flag in kubelet_flags_of(settings) if flag.partition("=")[0] not in given]:
        # The user's own flags stay last, so that they still win.
        both = _joined(flags, earlier.expression) if earlier else _joined(flags)
        translator.operations.append(Put(slot_of(call, _FLAGS, frame), both))
    translator.operations.append(Remove(written.span))


def _override(translator: Translator) -> None:
    """With a custom image the module omits the cluster's details, so its whole user data is overridden."""
    call, frame = _call(translator, OVERRIDE)
    text, settings = WrittenText(call.span, frame), NodeSettings()
    translator.add_cluster(text, settings, documents.CLUSTER_FIELDS)
    config, scripts = documents.node_config(settings.fields), []
    if flags := call.body.attributes.get(_FLAGS):
        listing = text.reference(_FLAGS, Code(f"jsonencode({flags.expression.span.text})"))
        config += f"  kubelet:\n    flags: {listing}\n"
    if lines := call.body.attributes.get(_SCRIPTS):
        script = text.reference(_SCRIPTS, Code(f'join("\\n", {lines.expression.span.text})'))
        scripts.append((SHELL_SCRIPT, documents.with_interpreter(script)))
    margin = indentation(call.span) + "  "
    written = heredoc(text.rendered(documents.archive([(NODE_CONFIG, config), *scripts])), margin)
    translator.operations.append(Put(slot_of(call, OVERRIDE, frame), Code(f"[base64encode({written}\n{margin})]")))
    translator.operations += (Remove(moved.span) for moved in (flags, lines) if moved)
