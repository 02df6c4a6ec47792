"""Results built by hand, so that each report is tested apart from the checks."""

from msgspec.structs import replace

from checker.result import (
    Checked,
    Evidence,
    Finding,
    Fix,
    ImdsState,
    Location,
    Node,
    Problem,
    Replacement,
    Result,
    RuleInfo,
)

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
BROKEN = Result(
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
