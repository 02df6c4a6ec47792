version: 1
check: [plan.json]
findings:
  - rule: launch-template-stale-version
    address: aws_eks_node_group.general
