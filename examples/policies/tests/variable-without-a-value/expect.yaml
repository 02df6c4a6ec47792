version: 1
findings:
  - rule: encrypted-node-volumes
    address: aws_launch_template.nodes
    unknown: true
