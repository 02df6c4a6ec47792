"""Mutated user data ends in a report that quotes none of it. HOPCHECK_FUZZ=N tries N of each kind."""

import base64
import gzip
import os
import random
import re

import pytest
from support.bootstrap import CALL, JOIN, PARTIAL, WHOLE, faults, mime, node_class, nodes, script

SEEDS = range(int(os.environ.get("HOPCHECK_FUZZ", 30)))
SECRET = "swordfish"
SCRIPT = script(
    f'f() {{ case "$1" in a|b) docker login -p {SECRET} ;; esac; }}',
    f"zone=$(curl -u `echo {SECRET}` http://169.254.169.254/latest) && mount /dev/a /var/lib/containerd",
    f"cat <<-EOF > /etc/kubernetes/kubelet/kubelet-config.json\n{SECRET}\nEOF",
)
CLOUD_CONFIG = f"#cloud-config\nwrite_files: [{{path: /a, content: {SECRET}}}]\nruncmd: [[crictl, ps], docker ps]\n"
TEXTS = [CALL, WHOLE, CLOUD_CONFIG, mime(SCRIPT, WHOLE, PARTIAL), mime(CALL, ("text/cloud-config", CLOUD_CONFIG))]
NOISE = [
    *"\"'`()\\#\n\r\t\0{}[]:|;&-\ufffd\u2028é",
    "$(",
    "<<",
    "--B",
    "--B--",
    "\n\n",
    "---",
    "*a",
    "null",
    "[[]]",
    "",
    "",
]
NOISE += [
    "${var.unknown}",
    "Content-Type: multipart/mixed",
    "Content-Type: message/rfc822\n\n",
    "; boundary*=x''%",
    "\ud800",
]


def mutated(pick):
    text = pick.choice(TEXTS)
    for _ in range(pick.choice([1, 2, 8])):
        token = pick.choice(list(re.finditer(r"[\w./-]+|\W", text)))
        text = text[: token.start()] + pick.choice(NOISE) + text[token.end() :]
    return text


def encoded(data):
    return f'"{base64.b64encode(data).decode()}"'


def checked(project):
    """Any exception reaches the test, since the project runs with HOPCHECK_DEBUG."""
    report = project.check()
    assert len(report["nodes"]) == 1
    said = [[finding[key] for key in finding if key != "fixes"] for finding in report["findings"]]
    assert SECRET not in str(said)
    return report


@pytest.mark.parametrize("seed", SEEDS)
def test_mutated_text(project, seed):
    pick = random.Random(seed)
    text = mutated(pick)
    if seed % 3 == 0:
        checked(project.write("class.yaml", node_class(text.replace("\ud800", ""))))
        return
    project.write("boot.tpl", text.replace("var.unknown", "hole").encode(errors="replace"))
    expression = 'base64encode(templatefile("boot.tpl", { hole = var.unknown }))'
    checked(project.write("main.tf", nodes(expression=expression, image="AL2023" if seed % 3 == 1 else None)))


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_mutated_gzip(project, seed):
    pick = random.Random(seed)
    data = bytearray(gzip.compress(pick.choice(TEXTS).encode(), mtime=0))
    data[pick.randrange(2, len(data))] = pick.randrange(256)
    checked(project.write("main.tf", nodes(expression=encoded(data[: pick.choice([None, 40])]), image="AL2023")))


def nested(levels):
    text = "Content-Type: text/x-shellscript\n\n" + CALL
    for level in range(levels):
        text = f'Content-Type: multipart/mixed; boundary="B{level}"\n\n--B{level}\n{text}\n--B{level}--\n'
    return text.encode()


def wrapped(layers):
    data = CALL.encode()
    for _ in range(layers):
        data = base64.b64encode(data)
    return data


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (gzip.compress(CALL.encode() + b"\n" * 1000), [JOIN]),
        (gzip.compress(CALL.encode() + b"\n" * (8 << 20)), []),
        (nested(2), [JOIN]),
        (nested(2000), []),
        (wrapped(1), [JOIN]),
        (wrapped(12), []),
        ((CALL + "$(" * 3000).encode(), [JOIN]),
        ((CALL + "A=aa\n" + "".join(f"A{'A' * n}A=$A{'A' * n}$A{'A' * n}\n" for n in range(60))).encode(), [JOIN]),
    ],
    ids=["gzip", "gzip bomb", "nested", "deep MIME", "base64 twice", "deep base64", "deep shell", "doubling"],
)
def test_what_is_past_a_limit_is_listed_as_unchecked(project, data, expected):
    report = checked(project.write("main.tf", nodes(expression=encoded(data), image="AL2023")))
    assert faults(report) == expected
    assert any("its user data was not judged" in gap["reason"] for gap in report["unchecked"]) == (not expected)
