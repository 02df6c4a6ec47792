version: 1
findings:
  - rule: imds-workload-breaks
    address: aws_eks_node_group.general
    line: 8
    message: EBS CSI controller will lose its AWS credentials
