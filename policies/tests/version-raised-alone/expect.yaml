version: 1
findings:
  - rule: module-argument-refused
    address: module.eks
    line: 6
    message: kubernetes_version
