version: 1
findings:
  - rule: karpenter-max-pods
    address: EC2NodeClass/default
