version: 1
findings:
  - rule: imds-undetermined
    address: aws_eks_node_group.general
