"""The types that every stage shares."""

from checker.graph.errors import InputError, LimitError
from checker.graph.resource import Action, CallInstance, Graph, ModuleCall, Resource, Unchecked
from checker.graph.span import SourceFile, Span
from checker.graph.subject import Explanation, Note, Subject
from checker.graph.value import HOLE, UNSET, Lazy, Ref, Unknown, Value, unknown, wrap

__all__ = [
    "HOLE",
    "UNSET",
    "Action",
    "CallInstance",
    "Explanation",
    "Graph",
    "InputError",
    "Lazy",
    "LimitError",
    "ModuleCall",
    "Note",
    "Ref",
    "Resource",
    "SourceFile",
    "Span",
    "Subject",
    "Unchecked",
    "Unknown",
    "Value",
    "unknown",
    "wrap",
]
