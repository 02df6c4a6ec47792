"""Edits of HCL, YAML and JSON text that keep its layout. Nothing here knows of EKS."""


class NoPatchError(Exception):
    """Its message follows "No patch: " in a report, so it starts in lower case and has no full stop."""
