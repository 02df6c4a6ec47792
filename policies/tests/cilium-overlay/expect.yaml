version: 1
findings:
  - rule: imds-overlay-hop
    address: aws_eks_node_group.general
