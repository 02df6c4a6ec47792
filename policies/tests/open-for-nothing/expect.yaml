version: 1
findings:
  - rule: imds-open-unneeded
    address: aws_eks_node_group.general
