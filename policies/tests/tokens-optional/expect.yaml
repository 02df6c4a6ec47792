version: 1
findings:
  - rule: imdsv1-enabled
    address: aws_eks_node_group.general
