version: 1
findings:
  - rule: ami-instance-mismatch
    address: aws_eks_node_group.general
