version: 1
findings:
  - rule: production-hop-limit
    address: aws_eks_node_group.general
    line: 20
  - rule: approved-ami-types
    address: aws_eks_node_group.general
    severity: error
  - rule: encrypted-node-volumes
    address: aws_launch_template.nodes
  - rule: template-requires-tokens
    address: aws_launch_template.nodes
    line: 19
