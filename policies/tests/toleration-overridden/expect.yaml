version: 1
findings:
  - rule: karpenter-drain-toleration
    address: helm_release.ebs_csi
