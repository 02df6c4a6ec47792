version: 1
check: [., account.json]
findings:
  - rule: imds-drift
    address: aws_eks_node_group.general
