# For each catalogue entry: how to install it, and configurations with the reliance that each must give.
# `lacks` lists the needs left unmet; it is empty where the workload is cured or cannot break.
# `role` is the values path under which the IRSA annotation is set, and `account` gets a Pod Identity association.

ebs-csi-controller:
  chart: aws-ebs-csi-driver
  cases:
    - {lacks: [credentials]}
    - {addon: aws-ebs-csi-driver, lacks: [credentials]}
    - {role: node.serviceAccount, lacks: [credentials]}
    - {role: controller.serviceAccount, lacks: []}
    - {values: {awsAccessSecret: {name: aws-secret}}, lacks: [credentials]}
    - {values: {awsAccessSecret: {name: own-keys}}, lacks: []}
    - {account: ebs-csi-controller-sa, lacks: []}
    - {objects: [&aws-secret {apiVersion: v1, kind: Secret, metadata: {name: aws-secret}}], lacks: []}
ebs-csi-node:
  chart: aws-ebs-csi-driver
  cases:
    - {role: controller.serviceAccount, lacks: [attach-limit], degrades: true}
    - {role: controller.serviceAccount, values: {node: {metadataSources: kubernetes}}, lacks: []}
efs-csi-controller:
  chart: aws-efs-csi-driver
  cases:
    - {lacks: [credentials]}
    - {version: 2.4.1, lacks: [credentials]}
    - {version: 2.4.9, lacks: [credentials]}
    - {version: "~> 2.4", lacks: [credentials]}
    - {version: 2.5.5, values: {controller: {hostNetwork: true}}, lacks: [credentials]}
    - {version: 2.4.8, lacks: []}
    - {version: "< 2.2.7", lacks: []}
    - {addon: aws-efs-csi-driver, version: v1.5.8-eksbuild.1, lacks: []}
    - {values: {controller: {hostNetwork: true}}, lacks: []}
    - {role: controller.serviceAccount, lacks: []}
fsx-csi-controller:
  chart: aws-fsx-csi-driver
  cases:
    - {lacks: [credentials]}
    - {account: fsx-csi-controller-sa, lacks: []}
mountpoint-s3:
  chart: aws-mountpoint-s3-csi-driver
  cases:
    - {lacks: [credentials]}
    - {objects: [*aws-secret], lacks: [region]}
    - {role: node.serviceAccount, lacks: []}
    - {version: 1.15.0, lacks: []}
    - objects: [{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {csi: {volumeAttributes: {authenticationSource: pod}}}}]
      lacks: []
aws-load-balancer-controller:
  chart: aws-load-balancer-controller
  cases:
    - {lacks: [credentials, vpc-id, region]}
    - {role: serviceAccount, lacks: [vpc-id]}
    - {values: {vpcId: vpc-1, envSecretName: keys}, lacks: [region]}
    - {role: serviceAccount, values: {vpcId: vpc-1}, lacks: []}
    - {account: main-aws-load-balancer-controller, values: {vpcTags: {Name: shop}}, lacks: []}
    - {values: {hostNetwork: true}, lacks: []}
cluster-autoscaler:
  chart: cluster-autoscaler
  cases:
    - {lacks: [credentials]}
    - {role: serviceAccount, lacks: [credentials]}
    - {values: &keys {awsAccessKeyID: a, awsSecretAccessKey: b}, lacks: [credentials]}
    - {version: 9.46.3, values: *keys, lacks: []}
    - {role: rbac.serviceAccount, lacks: []}
    - {account: main-aws-cluster-autoscaler, lacks: []}
    - {values: {cloudProvider: clusterapi}, lacks: []}
karpenter:
  chart: oci://public.ecr.aws/karpenter/karpenter
  cases:
    - {lacks: [credentials, region]}
    - {values: {controller: {env: [{name: AWS_REGION, value: eu-west-1}]}}, lacks: [credentials]}
    - {account: main-karpenter, lacks: []}
external-dns:
  chart: external-dns
  cases:
    - {lacks: [credentials]}
    - {values: {provider: aws}, lacks: [credentials]}
    - {values: {provider: cloudflare}, lacks: []}
    - {values: {provider: {name: cloudflare}}, lacks: []}
    - {values: {env: [{name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: keys, key: id}}}]}, lacks: []}
    - {role: serviceAccount, lacks: []}
cert-manager:
  chart: cert-manager
  cases:
    - objects: [&issuer {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: a}, spec: {acme: {solvers: [{dns01: {route53: {}}}]}}}]
      lacks: [credentials]
    - {objects: [{<<: *issuer, kind: Issuer}], values: {extraArgs: [--issuer-ambient-credentials]}, lacks: [credentials]}
    - {lacks: []}
    - {objects: [*issuer], role: serviceAccount, lacks: []}
    - {objects: [{<<: *issuer, kind: Issuer}], lacks: []}
    - {objects: [{<<: *issuer, spec: {acme: {solvers: [{dns01: {route53: {secretAccessKeySecretRef: {name: a}}}}]}}}], lacks: []}
external-secrets:
  chart: external-secrets
  cases:
    - objects: [&store {apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: a}, spec: {provider: {aws: {service: SecretsManager}}}}]
      lacks: [credentials]
    - {lacks: []}
    - {objects: [*store], account: main-external-secrets, lacks: []}
    - {objects: [{<<: *store, spec: {provider: {aws: {auth: {jwt: {serviceAccountRef: {name: a}}}}}}}], lacks: []}
aws-for-fluent-bit:
  chart: aws-for-fluent-bit
  cases:
    - {lacks: [credentials]}
    - {role: serviceAccount, values: {additionalFilters: "[FILTER]\n    Name   aws\n    Match  *\n"}, lacks: [instance-id]}
    - {role: serviceAccount, lacks: []}
    - {values: {cloudWatchLogs: {enabled: false}}, lacks: []}
cloudwatch-observability:
  chart: amazon-cloudwatch-observability
  cases:
    - {addon: amazon-cloudwatch-observability, version: v1.9.0-eksbuild.1, lacks: [credentials, instance-id]}
    - {values: {agent: {hostNetwork: false}}, account: cloudwatch-agent, lacks: [instance-id]}
    - {addon: amazon-cloudwatch-observability, lacks: []}
aws-cloudwatch-metrics:
  chart: aws-cloudwatch-metrics
  cases:
    - {role: serviceAccount, lacks: [instance-id]}
    - {values: {hostNetwork: true}, lacks: []}
adot-collector:
  chart: adot-exporter-for-eks-on-ec2
  cases:
    - {lacks: [credentials]}
    - role: adotCollector.daemonSet.serviceAccount
      values: {adotCollector: {daemonSet: {service: {metrics: {receivers: [awscontainerinsightreceiver]}}}}}
      lacks: [instance-id]
    - {role: adotCollector.daemonSet.serviceAccount, lacks: []}
node-termination-handler:
  chart: aws-node-termination-handler
  cases:
    - {values: {useHostNetwork: false}, lacks: [interruption-notices]}
    - {lacks: []}
node-termination-queue:
  chart: aws-node-termination-handler
  cases:
    - {values: {enableSqsTerminationDraining: true}, lacks: [credentials]}
    - {values: {enableSqsTerminationDraining: true}, role: serviceAccount, lacks: []}
velero:
  chart: velero
  cases:
    - {values: &aws-backups {configuration: {backupStorageLocation: [{provider: aws}]}}, lacks: [credentials]}
    - {lacks: []}
    - {values: *aws-backups, role: serviceAccount.server, lacks: []}
    - {values: *aws-backups, account: main-velero-server, lacks: []}
    - {values: {<<: *aws-backups, credentials: {existingSecret: keys}}, lacks: []}
datadog-agent:
  chart: datadog
  cases:
    - {lacks: [host-name, cluster-name], degrades: true}
    - {values: {datadog: {clusterName: shop}, providers: {eks: {ec2: {useHostnameFromFile: true}}}}, lacks: []}
cilium-operator:
  chart: cilium
  cases:
    - {values: {eni: {enabled: true}, operator: {hostNetwork: false}}, lacks: [credentials]}
    - {values: {eni: {enabled: true}}, lacks: []}
    - {values: {eni: {enabled: true, iamRole: a}, operator: {hostNetwork: false}}, lacks: []}
kiam-server:
  chart: kiam
  cases:
    - {lacks: [credentials]}
    - {values: {server: {useHostNetwork: true}}, lacks: []}
gateway-api-controller:
  chart: aws-gateway-controller-chart
  cases:
    - {role: serviceAccount, lacks: [vpc-id, region, account-id, cluster-name]}
    - {role: serviceAccount, values: {clusterVpcId: a, awsRegion: b, awsAccountId: c, clusterName: d}, lacks: []}
ack-controller:
  chart: oci://public.ecr.aws/aws-controllers-k8s/s3-chart
  cases:
    - {lacks: [credentials]}
    - {account: ack-s3-controller, lacks: []}
    - {values: {aws: {credentials: {secretName: keys}}}, lacks: []}

# These cannot break: they take nothing from IMDS, or have no way to leave the host network.
adot-operator: {cases: [{addon: adot, lacks: []}]}
calico: {chart: tigera-operator, cases: [{lacks: []}]}
cilium-agent: {chart: cilium, cases: [{lacks: []}]}
coredns: {cases: [{addon: coredns, lacks: []}]}
eks-pod-identity-agent: {cases: [{addon: eks-pod-identity-agent, lacks: []}]}
guardduty-agent: {cases: [{addon: aws-guardduty-agent, lacks: []}]}
kube-proxy: {cases: [{addon: kube-proxy, lacks: []}]}
kube2iam: {chart: kube2iam, cases: [{lacks: []}]}
metrics-server: {chart: metrics-server, cases: [{lacks: []}]}
secrets-store-provider: {chart: secrets-store-csi-driver-provider-aws, cases: [{lacks: []}]}
vpc-cni: {chart: aws-vpc-cni, cases: [{lacks: []}, {addon: vpc-cni, lacks: []}]}
