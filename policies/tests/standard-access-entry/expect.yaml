version: 1
findings:
  - rule: node-role-not-admitted
    address: aws_eks_node_group.windows
