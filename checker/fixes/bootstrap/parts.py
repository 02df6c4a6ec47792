"""One part of the user's own user data, whatever holds it."""

from __future__ import annotations

from checker.edits.changes import NoSoundEditError
from checker.eks.bootstrap.layers import decoded
from checker.eks.bootstrap.user_data import Part
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.scripts import translate_script
from checker.fixes.bootstrap.translator import Translator
from checker.fixes.bootstrap.written_text import WrittenText
from checker.graph import Value


def serves_bootstrap(part: Part) -> bool:
    """Whether it calls, edits or configures bootstrap.sh."""
    if part.shell is None:
        return False
    found = translate_script(part.shell.text.string, is_merged=True)
    return found.is_changed or bool(found.settings.left)


def refuse_encoded(string: str) -> None:
    if decoded(Value(string)).text != string:
        raise NoSoundEditError("its user data is written in base64; write it as text, within base64encode()")


def completed_config(translator: Translator, text: WrittenText, document: str, missing: list[str]) -> str:
    """The user's own NodeConfig, with the cluster's details that it lacks."""
    settings = NodeSettings()
    translator.add_cluster(text, settings, missing)
    completed = documents.with_cluster_fields(document, settings.fields) if missing else document
    if completed is None:
        raise NoSoundEditError("its NodeConfig is not written as block YAML")
    return completed
