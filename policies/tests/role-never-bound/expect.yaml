version: 1
findings:
  - rule: workload-role-unbound
    address: aws_eks_addon.ebs_csi
