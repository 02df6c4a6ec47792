"""Data sources that only read or render local text, so their results are known without a provider."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from checker.graph import SourceFile, Value
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Context, Scope
from checker.terraform.syntax import parse_expression
from checker.terraform.syntax.nodes import Expression

_RENDERED_FILES = """[
  for name in fileset(dirname(self.pattern), basename(self.pattern)) :
  try(self.disable_template, false) == true ? file("${dirname(self.pattern)}/${name}") : templatefile(
    "${dirname(self.pattern)}/${name}", merge(try(self.vars, {}), try(self.sensitive_vars, {})))
]"""


def _split(texts: str) -> dict[str, str]:
    found = f'[for d in flatten([for text in {texts} : split("\\n---", text)]) : d if yamldecode(d) != null]'
    return {"documents": found, "manifests": f"{{for position, d in {found} : position => d}}"}


_RESULTS = {
    "data.template_file": {"rendered": "templatestring(self.template, try(self.vars, {}))"},
    "data.local_file": {"content": "file(self.filename)"},
    "data.kubectl_file_documents": _split("[self.content]"),
    "data.kubectl_path_documents": _split(_RENDERED_FILES),
    "data.kubectl_filename_list": {
        "matches": '[for n in fileset(dirname(self.pattern), basename(self.pattern)) : "${dirname(self.pattern)}/${n}"]'
    },
}


def local_result(type_name: str, attribute: str, arguments: Value, context: Context) -> Value | None:
    formula = _RESULTS.get(type_name, {}).get(attribute)
    return evaluate(_parsed(formula), Scope(context, bindings={"self": arguments})) if formula else None


@cache
def _parsed(formula: str) -> Expression:
    return parse_expression(SourceFile(Path("data source"), formula, owned=False))
