version: 1
findings:
  - rule: imds-blocked-by-default
    address: aws_eks_node_group.general
