"""A project on disk, the command run in it, and the HCL that most tests start from."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent
from unittest import mock

from checker.cli import main

REPOSITORY = Path(__file__).resolve().parents[2]
EXAMPLES = REPOSITORY / "examples"
CASES = REPOSITORY / "tests" / "cases"
AL2023 = "AL2023_x86_64_STANDARD"
AL2 = "AL2_x86_64"
AL2_WARNS = 'version = 1\n[rules]\nal2-end-of-life = "warning"'


class Project:
    """The working directory of one test."""

    def __init__(self, path):
        self.path = path

    def write(self, name, *texts):
        """Writes a file from some texts, each dedented. Bytes are written as they are."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(texts[0], bytes):
            path.write_bytes(texts[0])
        else:
            path.write_bytes("\n".join(dedent(text).strip("\n") + "\n" for text in texts).encode())
        return self

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in found}

    def copy(self, example, *, plan=True, source=True):
        """Copies an example by its name, or a case by its path."""
        folder = EXAMPLES / example
        expected = folder / "expect.json"
        common = json.loads(expected.read_bytes()).get("common", []) if expected.exists() else []
        layers = [*(CASES / "common" / name for name in common), folder]
        for name, data in (file for layer in layers for file in Project(layer).files().items()):
            if not name.startswith(("before/", "expect.json")) and (plan if name == "plan.json" else source):
                self.write(name, data)
        return self

    def run(self, *arguments, stdin=None, env=None):
        """Runs the command in this process. In `env`, None unsets a variable."""
        given = stdin.encode() if isinstance(stdin, str) else stdin or b""
        streams = {
            name: io.TextIOWrapper(io.BytesIO(data), "utf-8", "backslashreplace", newline="", write_through=True)
            for name, data in (("stdin", given), ("stdout", b""), ("stderr", b""))
        }
        variables = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        with mock.patch.multiple(sys, **streams), mock.patch.dict(os.environ, variables, clear=True):
            exit_code = main(list(map(str, arguments)))
        return Finished(exit_code, streams["stdout"].buffer.getvalue(), streams["stderr"].buffer.getvalue())

    def check(self, *arguments, **options):
        done = self.run("check", *arguments, "--format", "json", **options)
        assert done.exit_code in (0, 1), done.stderr
        return Report(json.loads(done.stdout), done.exit_code)

    def fix(self, *arguments):
        """Fixes the files and returns them. The printed patch must do what --write does, and leave nothing to do."""
        original = self.files()
        printed = self.run("fix", *arguments)
        assert (printed.exit_code, self.files()) == (0, original)
        assert printed.stdout_bytes, printed.stderr
        subprocess.run(["git", "apply", "-"], input=printed.stdout_bytes, cwd=self.path, check=True)
        patched = self.files()
        for name, data in original.items():
            self.write(name, data)
        assert (self.run("fix", *arguments, "--write").exit_code, self.files()) == (0, patched)
        assert self.run("fix", *arguments).stdout == ""
        return patched

    def refusal(self, *arguments, **options):
        """What a check that cannot be made prints on standard error."""
        done = self.run("check", *arguments, **options)
        assert done.exit_code == 2, done.stdout
        return done.stderr


class Finished:
    """What a command printed. Its text has plain line feeds."""

    def __init__(self, exit_code, stdout, stderr):
        self.exit_code = exit_code
        self.stdout_bytes = stdout
        self.stdout, self.stderr = (data.decode(errors="replace").replace("\r\n", "\n") for data in (stdout, stderr))
        self.output = self.stdout + self.stderr


class Report(dict):
    """The JSON report."""

    def __init__(self, data, exit_code):
        super().__init__(data)
        self.exit_code = exit_code

    @property
    def rules(self):
        """The rule of each error and warning."""
        return [finding["rule"] for finding in self["findings"] if finding["severity"] != "note"]

    @property
    def hops(self):
        return {node["address"]: node["hop_limit"] for node in self["nodes"]}

    @property
    def node(self):
        (only,) = self["nodes"]
        return only

    def finding(self, rule):
        (only,) = (finding for finding in self["findings"] if finding["rule"] == rule)
        return only

    def says(self, rule):
        """The message, caption and evidence of a rule's one finding."""
        found = self.finding(rule)
        return "\n".join([found["message"], found["caption"] or "", *(note["text"] for note in found["evidence"])])


def _body(*texts):
    return "".join(indent(dedent(text).strip("\n"), "  ") + "\n" for text in texts if text)


def cluster(version="1.31", body="", name="shop"):
    """aws_eks_cluster.main and aws_iam_role.node."""
    return (
        f'resource "aws_eks_cluster" "main" {{\n  name    = "{name}"\n  version = "{version}"\n{_body(body)}}}\n\n'
        f'resource "aws_iam_role" "node" {{\n  name = "{name}-node"\n}}\n'
    )


def group(name="general", body="", *, ami=AL2023, template=None):
    """A managed group in `cluster()`. `template` is the name of a `template()`."""
    lines = ["cluster_name  = aws_eks_cluster.main.name", "node_role_arn = aws_iam_role.node.arn"]
    lines += [f'ami_type      = "{ami}"'] if ami else []
    uses = f"launch_template {{\n  id      = aws_launch_template.{template}.id\n"
    uses += f"  version = aws_launch_template.{template}.latest_version\n}}"
    return f'resource "aws_eks_node_group" "{name}" {{\n{_body(*lines, body, template and uses)}}}\n'


def template(name="nodes", body="", *, hops=None, tokens="required"):
    options = [f'http_tokens                 = "{tokens}"'] if tokens else []
    options += [f"http_put_response_hop_limit = {hops}"] if hops else []
    block = f"metadata_options {{\n{_body(*options)}}}" if options else ""
    return f'resource "aws_launch_template" "{name}" {{\n{_body(body, block)}}}\n'


def addon(name="aws-ebs-csi-driver", body="", *, label="ebs_csi"):
    lines = ["cluster_name = aws_eks_cluster.main.name", f'addon_name   = "{name}"']
    return f'resource "aws_eks_addon" "{label}" {{\n{_body(*lines, body)}}}\n'


def ebs_policy(role="aws_iam_role.node.name"):
    """On the node role. With it, the default fix for `addon()` is a launch template."""
    policy = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"
    arguments = _body(f"role       = {role}", f'policy_arn = "{policy}"')
    return f'resource "aws_iam_role_policy_attachment" "ebs" {{\n{arguments}}}\n'
