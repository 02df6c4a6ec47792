version: 1
findings:
  - rule: version-unknown
    address: aws_eks_cluster.main
