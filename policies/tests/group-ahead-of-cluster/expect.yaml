version: 1
findings:
  - rule: version-incompatible
    address: aws_eks_node_group.general
