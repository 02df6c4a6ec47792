# What each workload takes from IMDS. docs/workloads.md describes the format.

- name: ebs-csi-controller
  title: the EBS CSI controller
  match: {charts: [aws-ebs-csi-driver], addons: [aws-ebs-csi-driver], images: [aws-ebs-csi-driver], labels: {app: ebs-csi-controller}}
  needs: [{id: credentials, unless: {secret: aws-secret}}]
  daemon_set: false
  namespace: kube-system
  service_account: ebs-csi-controller-sa
  paths: {pod: controller}
  defaults:
    controller.tolerations: [{key: CriticalAddonsOnly, operator: Exists}, {operator: Exists, effect: NoExecute}]
  policies: ["arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy", "arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicyV2"]
  implied_by_policy: true
  symptom: '"no EC2 IMDS role found", and volumes that never attach'
  source: kubernetes-sigs/aws-ebs-csi-driver 2.64.0

- name: aws-load-balancer-controller
  title: the load balancer controller
  match: {charts: [aws-load-balancer-controller], images: [aws-load-balancer-controller]}
  needs:
    - {id: credentials, unless: {values: [envSecretName]}}
    - {id: region, unless: {values: [region], flags: [--aws-region]}}
    - {id: vpc-id, unless: {values: [vpcId, vpcTags], flags: [--aws-vpc-id, --aws-vpc-tags]}}
  paths: {host_network: hostNetwork}
  source: kubernetes-sigs/aws-load-balancer-controller 3.5.0

- name: eks-pod-identity-agent
  match: {charts: [eks-pod-identity-agent], addons: [eks-pod-identity-agent], images: [eks-pod-identity-agent]}
  needs: []
