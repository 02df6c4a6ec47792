version: 1
findings:
  - rule: workload-identity-unusable
    address: aws_eks_addon.ebs_csi
