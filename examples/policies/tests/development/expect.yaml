version: 1
findings:
  - rule: approved-ami-types
    address: aws_eks_node_group.general
    severity: warning
