version: 1
findings:
  - rule: al2-end-of-life
    address: aws_eks_node_group.general
    severity: note
