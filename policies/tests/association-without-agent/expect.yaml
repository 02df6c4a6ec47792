version: 1
findings:
  - rule: pod-identity-agent-missing
    address: aws_eks_addon.ebs_csi
