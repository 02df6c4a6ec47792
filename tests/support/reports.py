"""Results built by hand, so that each report is tested apart from the checks."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft4Validator
from msgspec.structs import replace

from checker.fleet import Fleet, FleetCluster
from checker.reports.nodes import render_nodes
from checker.result import (
    Base,
    Cause,
    Checked,
    ClusterUpgrade,
    Evidence,
    Finding,
    Fix,
    ImdsState,
    Location,
    Node,
    Problem,
    RemovedNode,
    Replacement,
    Result,
    RuleInfo,
    Unchecked,
    UnusedSuppression,
    WithoutBefore,
)

REPOSITORY = Path(__file__).resolve().parents[2]
ADDRESS = "aws_eks_node_group.general"
LONG_ADDRESS = 'module.platform.module.eks.module.eks_managed_node_group["general purpose"].aws_eks_node_group.this[0]'
PATCH = """\
--- a/nodes.tf
+++ b/nodes.tf
@@ -7,2 +7,6 @@
   ami_type = "AL2023_x86_64_STANDARD"
+
+  launch_template {
+    id = aws_launch_template.general.id
+  }
 }
"""
REPAIRED_LINES = (
    '  ami_type = "AL2023_x86_64_STANDARD"\n\n  launch_template {\n    id = aws_launch_template.general.id\n  }\n'
)
TEMPLATE_FIX = Fix(
    strategy="launch-template",
    title="add a launch template with hop limit 2",
    patch=PATCH,
    impact="replaces the group",
    costs=("Adding a launch template destroys the old group first.", "Every pod can then use the node role."),
    command="hopcheck fix",
    preferred=True,
    replacements=(Replacement("nodes.tf", 7, 7, REPAIRED_LINES),),
)
IDENTITY_FIX = Fix(
    strategy="identity",
    title="give the add-on a role with Pod Identity",
    snippet='resource "aws_eks_pod_identity_association" "ebs" {\n}\n',
    no_patch_reason="the cluster is declared elsewhere",
)
FINDING = Finding(
    rule="imds-workload-breaks",
    severity="error",
    confidence="certain",
    root=".",
    address=ADDRESS,
    message="the EBS CSI controller will lose its AWS credentials",
    location=Location("nodes.tf", 7, 14, 38),
    source_line='  ami_type = "AL2023_x86_64_STANDARD"',
    caption="AL2023 without a launch template: hop limit 2 → 1",
    evidence=(Evidence("aws_eks_addon.ebs_csi has no role of its own and uses the node's", Location("nodes.tf", 17)),),
    symptoms=('"no EC2 IMDS role found", and volumes that never attach',),
    fixes=(TEMPLATE_FIX, IDENTITY_FIX),
    introduced=True,
    fingerprint="0123456789abcdef",
)
NODE = Node(
    root=".",
    address=ADDRESS,
    kind="managed",
    cluster="main",
    name="general",
    change="changed",
    ami_family="AL2023",
    hop_limit=1,
    http_tokens="required",
    http_endpoint="enabled",
    pods_reach_imds=False,
    origin="default",
    set_by="EKS",
    verdict="workload-breaks",
    before=ImdsState(
        ami_family="AL2", hop_limit=2, http_tokens="optional", http_endpoint="enabled", pods_reach_imds=True
    ),
    location=Location("nodes.tf", 1),
)
NODES_FILE = (
    'resource "aws_eks_node_group" "general" {',
    *(f"  setting_{n} = {n}" for n in range(2, 7)),
    FINDING.source_line,
    "}",
    *(f"# remark {n}" for n in range(9, 31)),
)
BROKEN = Result(
    edited_files={"nodes.tf": NODES_FILE},
    nodes=(NODE,),
    findings=(FINDING,),
    checked=Checked(roots=(".",), plans=("plan.json",), clusters=1, workloads=1),
    rules=(RuleInfo(id=FINDING.rule, severity="error", title="A workload loses IMDS", description="Pods *need* it."),),
)
CLEAN = replace(BROKEN, findings=(), nodes=(replace(NODE, hop_limit=2, pods_reach_imds=True, verdict="reachable"),))
INCOMPLETE = Result(problems=(Problem("plan.json: the file is empty", "run terraform show -json"),))


def finding(**changes):
    return replace(FINDING, **changes)


def result_of(*findings, **changes):
    return replace(BROKEN, findings=findings, **changes)


def with_edits(*replacements, **changes):
    return finding(fixes=(replace(TEMPLATE_FIX, replacements=replacements),), **changes)


def many_findings(number, **changes):
    """Findings with a cause, a patch and a line each."""
    return [
        finding(
            address=f"aws_eks_node_group.group_{n}",
            location=Location("nodes.tf", n + 1),
            cause=str(n),
            caption="cause " + "".join(chr(ord("a") + int(digit)) for digit in str(n)),
            fixes=(replace(TEMPLATE_FIX, patch=PATCH.replace("general", f"group_{n}")),),
            fingerprint=f"{n:016x}",
            **{"message": f"workload {n} will lose its AWS credentials"} | changes,
        )
        for n in range(number)
    ]


def result_saying(text, *, severity="error", problems=False):
    """A result with `text` in every field that an input can fill."""
    location = Location(f"{text}.tf", 1, 1, 3)
    code = f"+{text}\n{text}\n"
    fixes = (
        Fix(strategy=text, title=text, patch=code, impact=text, costs=(text,), command=text, preferred=True),
        Fix(strategy=text, title=text, snippet=code, no_patch_reason=text),
    )
    rolled = {"effect": "rolled", "causes": (Cause(setting=text, before=text, after=text),)}
    said = finding(
        rule=text,
        severity=severity,
        root=text,
        environment=text,
        address=text,
        message=text,
        location=location,
        source_line=text,
        caption=text,
        evidence=(Evidence(text, replace(location, line=2)),),
        symptoms=(text,),
        fixes=fixes,
    )
    return Result(
        nodes=(
            replace(NODE, root=text, address=text, cluster=text, ami_family=text, set_by=text, http_tokens=text),
            replace(NODE, root=text, environment=text, address=text, cluster=text, name=text, **rolled),
        ),
        removed=(RemovedNode(root=text, address=f"{text} gone", kind="managed", cluster=text, name=text),),
        upgrades=(ClusterUpgrade(root=text, cluster=text, version_before=text, version=text),),
        findings=(
            said,
            replace(said, address="other", fixes=fixes[1:], fingerprint="other"),
            replace(said, address=f"{text} too", evidence=(Evidence(f"also {text}"),), fingerprint="too"),
        ),
        unchecked=(Unchecked(text, text, text, text),),
        problems=(Problem(text, text, location),) if problems else (),
        unused_suppressions=(UnusedSuppression(rule=text, reason=text, location=location),),
        checked=Checked(
            roots=(text, "."),
            plans=(text,),
            environments=(text,),
            base=Base(text, "abc1234"),
            without_before=(WithoutBefore(root=text, environment=text, reason=text),),
        ),
    )


def atlantis_blocks(output):
    """The verdict of each generation of Atlantis on the output of a custom policy check that exits 0."""
    counted = re.search(r'[1-9][0-9]* failure|failures": \[', output)
    return {
        "0.26-0.32": "fail" in output.lower(),
        "0.33-0.38": "fail" in output.lower() or not output,
        "0.39+": bool(counted) or output.strip().startswith("FAIL") or not output,
    }


def validate_against_upstream(document, name):
    """Other projects' schemas are not ours to ship, so they are used where a copy lies beside the checkout."""
    path = REPOSITORY.parent / "shared" / "reference" / "schemas" / name
    if not path.exists():
        pytest.skip(f"no copy of {name} is beside the checkout")
    Draft4Validator(json.loads(path.read_text(encoding="utf-8"))).validate(document)


def nodes_view(result, **options):
    """What `hopcheck nodes` prints, with a cluster for each root, environment and name."""
    places = {}
    for node in result.nodes:
        places.setdefault((node.cluster, node.root, node.environment), []).append(node)
    clusters = (
        FleetCluster(name=name, root=root, environment=environment, nodes=tuple(nodes))
        for (name, root, environment), nodes in places.items()
    )
    return render_nodes(Fleet(result=result, clusters=tuple(clusters)), **options)
