"""What other add-ons leave open about the Pod Identity agent and about prefix delegation."""

import pytest
from support import addon, cluster

ASSOCIATION = """
resource "aws_eks_pod_identity_association" "ebs" {
  cluster_name    = aws_eks_cluster.main.name
  namespace       = "kube-system"
  service_account = "ebs-csi-controller-sa"
  role_arn        = "arn:aws:iam::111122223333:role/ebs"
}
"""
KARPENTER = """
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: apps}
spec: {amiSelectorTerms: [alias: al2023@latest], kubelet: {maxPods: 100}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: apps}
spec:
  template:
    spec:
      nodeClassRef: {name: apps}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6i.large]}]
"""


@pytest.mark.parametrize(("name", "confidence"), [("${var.name}", "likely"), ("aws-${var.name}", "certain")])
def test_an_unknown_addon_may_be_the_agent(project, name, confidence):
    project.write("main.tf", cluster(), 'variable "name" {}', addon(), addon(name, label="other"), ASSOCIATION)
    assert project.check().finding("pod-identity-agent-missing")["confidence"] == confidence
    assert bool(project.run("fix").stdout) is (confidence == "certain")


@pytest.mark.parametrize(("prefixes", "is_reported"), [("true", False), ("var.on", False), ("false", True)])
def test_cilium_delegates_prefixes(project, prefixes, is_reported):
    cilium = f"""
    variable "on" {{}}

    resource "helm_release" "cilium" {{
      name   = "cilium"
      chart  = "cilium/cilium"
      values = [yamlencode({{ eni = {{ enabled = true, awsEnablePrefixDelegation = {prefixes} }} }})]
    }}
    """
    project.write("main.tf", cluster(), cilium).write("karpenter.yaml", KARPENTER)
    assert ("karpenter-max-pods" in project.check().rules) is is_reported
