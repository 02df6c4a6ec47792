version: 1
findings:
  - rule: launch-template-conflict
    address: aws_eks_node_group.general
    line: 9
    message: disk_size
