version: 1
findings:
  - rule: imds-disabled
    address: aws_eks_node_group.general
