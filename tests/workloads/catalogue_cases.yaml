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
    - {role: serviceAccount, values: {env: {NODENAME: ip-10-0-0-1.ec2.internal}}, lacks: [vpc-id]}
    - {role: serviceAccount, values: {env: {NODENAME: i-0123456789abcdef0}}, lacks: []}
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
    - {values: {<<: *aws-backups, credentials: {existingSecret: keys, useSecret: false}}, lacks: [credentials]}
    - {values: {<<: *aws-backups, credentials: {existingSecret: aws-secret}}, objects: [*aws-secret], lacks: [credentials]}
datadog-agent:
  chart: datadog
  cases:
    - {lacks: [host-name, cluster-name], degrades: true}
    - {values: {datadog: {clusterName: shop}, providers: {eks: {ec2: {useHostnameFromFile: true}}}}, lacks: []}
cilium-operator:
  chart: cilium
  cases:
    - {values: {eni: {enabled: true}, operator: {hostNetwork: false}}, lacks: [credentials, identity-document]}
    - {values: {eni: {enabled: true}}, lacks: []}
    - {values: {eni: {enabled: true, iamRole: a}, operator: {hostNetwork: false}}, lacks: [identity-document]}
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
fluent-bit:
  chart: fluent-bit
  cases:
    - {lacks: []}
    - {role: serviceAccount, values: {config: {filters: "[FILTER]\n  name AWS\n  match *\n"}}, lacks: [instance-id]}
    - {values: {config: {filters: "[FILTER]\n  Name grep\n# [FILTER]\n#  Name aws\n"}}, lacks: []}
    - {values: {config: {extraFiles: {a.yaml: "pipeline:\n  filters:\n  - name: aws\n"}}}, lacks: [instance-id]}
    - {values: {hostNetwork: true, config: {filters: "[FILTER]\n  Name aws\n"}}, lacks: []}
    - {values: &to-s3 {config: {outputs: "[OUTPUT]\n  Name s3\n  bucket logs\n"}}, lacks: [credentials]}
    - {values: {config: {outputs: "[OUTPUT]\n  Name opensearch\n  AWS_Auth On\n"}}, lacks: [credentials]}
    - {values: *to-s3, account: main-fluent-bit, lacks: []}
    - values: {existingConfigMap: own}
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {a.conf: "[FILTER]\n Name aws\n", a.lua: "x = {"}}]
      lacks: [instance-id]
opentelemetry-collector:
  chart: opentelemetry-collector
  cases:
    - {lacks: []}
    - role: serviceAccount
      values: {config: {processors: &detector {resourcedetection/a: {detectors: [env, ec2]}}, service: &uses {pipelines: {logs: {processors: [resourcedetection/a]}}}}}
      lacks: [host-attributes]
    - {values: {config: {processors: *detector, service: {pipelines: {logs: {processors: [batch]}}}}}, lacks: []}
    - {values: {config: {processors: {resourcedetection/a: {detectors: [env, eks]}}, service: *uses}}, lacks: []}
    - {values: {config: {processors: *detector}}, lacks: []}
    - values: {alternateConfig: {processors: {resource_detection: {detectors: [ec2]}}, service: {pipelines: {logs: {processors: [resource_detection]}}}}}
      lacks: [host-attributes]
    - {values: &x-ray {config: {exporters: {awsxray: null}, service: {pipelines: {traces: {exporters: [awsxray]}}}}}, lacks: [credentials]}
    - {values: *x-ray, role: serviceAccount, lacks: []}
loki:
  chart: loki
  cases:
    - {lacks: []}
    - {values: &loki-s3 {loki: {storage: {bucketNames: {chunks: logs}}}}, lacks: [credentials]}
    - {values: {loki: {storage: {type: s3, s3: {endpoint: s3.eu-west-1.amazonaws.com}}}}, lacks: [credentials]}
    - {values: {loki: {structuredConfig: {storage_config: {aws: {s3: "s3://eu-west-1/logs"}}}}}, lacks: [credentials]}
    - {values: {loki: {structuredConfig: {storage_config: {aws: {s3: "s3://id:key@eu-west-1/logs"}}}}}, lacks: []}
    - {values: {loki: {storage: {type: filesystem, bucketNames: {chunks: logs}}}}, lacks: []}
    - {values: {loki: {storage: {type: s3, s3: {accessKeyId: a, secretAccessKey: b}}}}, lacks: []}
    - {values: {loki: {storage: {type: s3, s3: {endpoint: "ceph.example.com"}}}}, lacks: []}
    - {values: {<<: *loki-s3, minio: {enabled: true}}, lacks: []}
    - {values: {<<: *loki-s3, write: {extraEnv: [{name: AWS_ACCESS_KEY_ID, value: a}]}}, lacks: []}
    - {values: *loki-s3, role: serviceAccount, lacks: []}
loki-stack:
  chart: loki-stack
  cases:
    - {lacks: []}
    - {values: {loki: {config: {storage_config: {aws: {s3: "s3://eu-west-1/logs"}}}}}, lacks: [credentials]}
mimir:
  chart: mimir-distributed
  cases:
    - {lacks: []}
    - {values: &mimir-s3 {minio: {enabled: false}, mimir: {structuredConfig: {common: {storage: {backend: s3}}}}}, lacks: [credentials]}
    - {values: {minio: {enabled: false}, mimir: {structuredConfig: {blocks_storage: {s3: {bucket_name: a}}}}}, lacks: [credentials]}
    - {values: {minio: {enabled: false}, mimir: {structuredConfig: {blocks_storage: {backend: gcs}}}}, lacks: []}
    - {values: *mimir-s3, account: main-mimir, lacks: []}
tempo:
  chart: tempo-distributed
  cases:
    - {lacks: []}
    - {values: &tempo-s3 {storage: {trace: {backend: s3, s3: {bucket: traces}}}}, lacks: [credentials]}
    - {values: {storage: {trace: {backend: s3, s3: {access_key: a}}}}, lacks: []}
    - {values: *tempo-s3, account: main-tempo, lacks: []}
thanos-store:
  chart: thanos
  cases:
    - {values: &store-s3 {storegateway: {enabled: true}, objstoreConfig: &bucket "type: S3\nconfig: {bucket: a}"}, lacks: [credentials]}
    - {values: {storegateway: {enabled: true}, objstoreConfig: "type: GCS"}, lacks: []}
    - {values: {storegateway: {enabled: true}, objstoreConfig: "type: s3\nconfig: {access_key: a}"}, lacks: []}
    - {values: *store-s3, role: storegateway.serviceAccount, lacks: []}
    - values: {storegateway: {enabled: true}, existingObjstoreSecret: bucket}
      objects: [{apiVersion: v1, kind: Secret, metadata: {name: bucket}, data: {objstore.yml: dHlwZTogczM=}}]
      lacks: [credentials]
thanos-compactor:
  chart: thanos
  cases:
    - {values: &compactor-s3 {compactor: {enabled: true}, objstoreConfig: *bucket}, lacks: [credentials]}
    - {values: *compactor-s3, account: main-thanos-compactor, lacks: []}
thanos-receiver:
  chart: thanos
  cases:
    - {values: &receiver-s3 {receive: {enabled: true}, objstoreConfig: *bucket}, lacks: [credentials]}
    - {values: *receiver-s3, role: receive.serviceAccount, lacks: []}
thanos-sidecar:
  chart: kube-prometheus-stack
  cases:
    - {values: &sidecar-s3 {prometheus: {prometheusSpec: {thanos: {objectStorageConfig: {secret: {type: S3}}}}}}, lacks: [credentials]}
    - {values: *sidecar-s3, account: main-kube-prometheus-stack-prometheus, lacks: []}
vault:
  chart: vault
  cases:
    - {lacks: []}
    - {values: &kms {server: {standalone: {config: &seal "seal \"awskms\" {\n  kms_key_id = \"{{ .Values.key }}\"\n}"}}}, lacks: [credentials]}
    - {values: {server: {ha: {enabled: true, raft: {enabled: true, config: *seal}}}}, lacks: [credentials]}
    - {values: {server: {standalone: {config: '{"seal": {"awskms": {}}}'}}}, lacks: [credentials]}
    - {values: {server: {extraEnvironmentVars: {VAULT_SEAL_TYPE: awskms}}}, lacks: [credentials]}
    - {values: {server: {ha: {config: *seal}}}, lacks: []}
    - {values: {server: {standalone: {config: "#seal \"awskms\" {\n#}"}}}, lacks: []}
    - {values: {server: {standalone: {config: "seal \"awskms\" {\n  access_key = \"a\"\n}"}}}, lacks: []}
    - {values: {server: {standalone: {config: *seal}, extraSecretEnvironmentVars: [{envName: AWS_ACCESS_KEY_ID}]}}, lacks: []}
    - {values: *kms, role: server.serviceAccount, lacks: []}
flux-source-controller:
  chart: flux2
  cases:
    - objects: [&ecr {apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: a}, spec: {provider: aws}}]
      lacks: [credentials]
    - {objects: [{<<: *ecr, spec: {provider: generic}}], lacks: []}
    - {objects: [{<<: *ecr, kind: Bucket, spec: {provider: aws, secretRef: {name: keys}}}], lacks: []}
    - {objects: [*ecr], role: sourceController.serviceAccount, lacks: []}
flux-image-reflector:
  chart: flux2
  cases:
    - {objects: [&images {<<: *ecr, apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageRepository}], lacks: [credentials]}
    - {objects: [*images], account: image-reflector-controller, lacks: []}
keda:
  chart: keda
  cases:
    - objects: [&queue {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a}, spec: {triggers: [{type: aws-sqs-queue, metadata: {identityOwner: operator}}]}}]
      lacks: [credentials]
    - objects:
        - &referring {<<: *queue, spec: {triggers: [{type: aws-sqs-queue, authenticationRef: {name: a}}]}}
        - {<<: *queue, kind: TriggerAuthentication, spec: {podIdentity: {provider: aws}}}
      lacks: [credentials]
    - {objects: [*referring, {<<: *queue, kind: TriggerAuthentication, spec: {secretTargetRef: [{parameter: awsAccessKeyID}]}}], lacks: []}
    - {objects: [{<<: *queue, spec: {triggers: [{type: cron}]}}], lacks: []}
    - {objects: [*queue], values: {podIdentity: {aws: {irsa: {enabled: true, roleArn: a}}}}, lacks: []}
    - {objects: [*queue], account: keda-operator, lacks: []}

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
