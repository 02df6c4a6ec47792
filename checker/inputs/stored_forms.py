"""Files that are encrypted or are LFS pointers in the checkout, though Terraform sees their real content."""

import re
from pathlib import Path

from checker.inputs.files import Files

_HEAD_BYTES = 64
_FORMS = {
    "encrypted by git-crypt": re.compile(rb"\0GITCRYPT"),
    "encrypted by SOPS": re.compile(rb'\{\s*"data":\s*"ENC\['),
    "encrypted": re.compile(rb"\$ANSIBLE_VAULT;|U2FsdGVkX1|age-encryption\.org/|-----BEGIN (?:PGP MESSAGE|AGE )"),
    "a Git LFS pointer": re.compile(rb"version https://git-lfs\."),
}


def stored_form(files: Files, path: Path) -> str:
    """Completes "the file is ...". Empty for an ordinary file."""
    head = files.head(path, _HEAD_BYTES) if files.is_file(path) else b""
    return next((form for form, start in _FORMS.items() if start.match(head)), "")
