"""The `images` of a kustomization."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from checker.graph import HOLE, Unknown, Value, wrap
from checker.graph.paths import put
from checker.kubernetes import pods
from checker.kubernetes.kustomize_patches import fits
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.values import joined

_UNKNOWN_IMAGE = Unknown("Kustomize sets a part of its image to a value that is not known", present=True)


class ImageChanges:
    """Indexed by image name, since a kustomization may list thousands."""

    def __init__(self, entries: Sequence[Value]) -> None:
        self._entries = entries
        self._named: dict[str, list[int]] = defaultdict(list)
        self._patterns: list[int] = []
        for position, entry in enumerate(entries):
            name = entry.at("name").text or ""
            (self._named[name] if re.fullmatch(r"[\w./:@-]*", name) else self._patterns).append(position)

    def applied(self, manifest: Manifest) -> Manifest:
        """The object must be of a kind that runs pods."""
        body, former = manifest.body, dict(manifest.former_images)
        for field in ("containers", "initContainers"):
            path = (*pods.TEMPLATE_PATHS[manifest.kind], "spec", field)
            for position, container in enumerate(manifest.body.at(*path).elements):
                old = container.at("image")
                if old.is_given and (new := self._changed(old)) is not old:
                    body = put(body, (*path, position, "image"), new)
                    written = pods.repository(old.known_text)
                    former[pods.repository(new.known_text)] = former.get(written, written)
        return manifest if body is manifest.body else replace(manifest.with_body(body), former_images=former)

    def _changed(self, image: Value) -> Value:
        """Each entry is matched against the image as the earlier entries changed it."""
        done = -1
        while True:
            text = image.known_text
            names = (text, text.partition("@")[0], pods.repository(text))
            matching = [position for name in names for position in self._named.get(name, ())]
            matching += (position for position in self._patterns if fits(self._entries[position].at("name"), names))
            later = [position for position in matching if position > done]
            if not later:
                return image
            done = min(later)
            image = _with_entry(text, self._entries[done])


def _with_entry(image: str, entry: Value) -> Value:
    """A new tag or digest replaces both the old tag and the old digest."""
    name, tag, digest = _split(image)
    if entry.at("newTag").is_given or entry.at("digest").is_given:
        tag, digest = entry.at("newTag").known_text, entry.at("digest").known_text
    elif entry.at("tagSuffix").is_given:
        tag, digest = tag + entry.at("tagSuffix").known_text, ""
    text = (entry.at("newName").known_text or name) + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")
    parts = (Value(_UNKNOWN_IMAGE if piece == HOLE else piece) for piece in re.split(f"({HOLE})", text))
    return replace(joined(*parts), span=entry.span)


def _split(image: str) -> tuple[str, str, str]:
    """Its repository, tag and digest."""
    tagged, _, digest = image.partition("@")
    name = pods.repository(tagged)
    return name, tagged[len(name) + 1 :], digest


def image_entry(setting: Value) -> Value:
    """An argument of `kustomize edit set image`, such as `old=new:tag`, as an entry of `images`."""
    old, _, new = setting.known_text.rpartition("=")
    name, tag, digest = _split(new)
    fields = {"name": old or name, "newName": name if old else "", "newTag": tag, "digest": digest}
    return wrap({key: text for key, text in fields.items() if text}, setting.span)
