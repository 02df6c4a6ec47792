# What each workload takes from IMDS. docs/workloads.md describes the format.
# A source is a GitHub repository, and the version of the chart that was read.
# Pod Identity needs aws-sdk-go 1.47.11, version 2 of 2023-11-14, or minio-go 7.0.69.
# A `go.mod` source gives the first tag that has one. An entry whose charts are numbered differently gives no `chart`.

- name: ebs-csi-controller
  title: the EBS CSI controller
  match: {charts: [aws-ebs-csi-driver], addons: [aws-ebs-csi-driver], images: [aws-ebs-csi-driver], labels: {app: ebs-csi-controller}}
  needs:
    - id: credentials
      unless:
        secret: aws-secret
        all: [{values: [awsAccessSecret.name]}, {values: [awsAccessSecret.name], equals: [aws-secret], negate: true}]
  when: {values: [nodeComponentOnly], equals: ["true"], negate: true}
  daemon_set: false
  namespace: kube-system
  service_account: ebs-csi-controller-sa
  paths: {pod: controller}
  defaults:
    controller.tolerations: &csi-tolerations [&critical {key: CriticalAddonsOnly, operator: Exists}, &no-execute {operator: Exists, effect: NoExecute}]
  policies: ["arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy", AmazonEBSCSIDriverPolicyV2, AmazonEBSCSIDriverEKSClusterScopedPolicy]
  implied_by_policy: true
  symptom: '"no EC2 IMDS role found", and volumes that never attach'
  source: kubernetes-sigs/aws-ebs-csi-driver 2.64.0
  actions:
    core: [ec2:CreateVolume, ec2:AttachVolume]
    other:
      [ec2:CopyVolumes, ec2:CreateSnapshot, ec2:CreateTags, ec2:DeleteSnapshot, ec2:DeleteTags, ec2:DeleteVolume,
       ec2:DescribeAvailabilityZones, ec2:DescribeInstanceTypes, ec2:DescribeInstances, ec2:DescribeSnapshots,
       ec2:DescribeVolumeStatus, ec2:DescribeVolumes, ec2:DescribeVolumesModifications, ec2:DetachVolume,
       ec2:EnableFastSnapshotRestores, ec2:LockSnapshot, ec2:ModifyVolume, kms:CreateGrant, kms:ListGrants,
       kms:RevokeGrant, kms:Decrypt, kms:DescribeKey, kms:Encrypt, "kms:GenerateDataKey*", "kms:ReEncrypt*"]
    source: kubernetes-sigs/aws-ebs-csi-driver docs/install.md, AmazonEBSCSIDriverPolicyV2, and the EKS User Guide for KMS
  pod_identity:
    image: ["1.26.0"]
    chart: "2.26.0"
    addon: "1.26.0"
    addon_accounts: [ebs-csi-controller-sa, ebs-csi-node-sa]
    source: the EKS User Guide, kubernetes-sigs/aws-ebs-csi-driver#1870

- name: ebs-csi-node
  title: the EBS CSI node plugin
  match: {charts: [aws-ebs-csi-driver], addons: [aws-ebs-csi-driver], images: [aws-ebs-csi-driver], labels: {app: ebs-csi-node}}
  needs:
    - {id: attach-limit, what: volume attach limit, degrades: true, unless: {values: [node.metadataSources], flags: [--metadata-sources]}}
  daemon_set: true
  namespace: kube-system
  service_account: ebs-csi-node-sa
  paths: {pod: node, host_network: node.hostNetwork, tolerate_all: node.tolerateAllTaints}
  tolerations:
    - &ebs-not-ready {key: ebs.csi.aws.com/agent-not-ready, operator: Exists}
    - {key: ToBeDeletedByClusterAutoscaler, operator: Exists}
    - {key: karpenter.sh/disrupted, operator: Exists}
    - {key: karpenter.sh/disruption, operator: Exists}
  defaults:
    node.tolerateAllTaints: true
    node.tolerations: [*no-execute]
    node.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions:
      [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [auto]}]
  versions:
    - {chart: < 2.36, addon: < 1.36, tolerations: [*ebs-not-ready]}
    - {chart: < 2.19, addon: < 1.19, tolerations: []}
    - {chart: < 2.11, addon: < 1.11.3, tolerations: *csi-tolerations, defaults: {node.tolerateAllTaints: false}}
  outlives_drain: true
  symptom: '"Retrieving IMDS metadata failed", and attach limits that may be too high'
  source: kubernetes-sigs/aws-ebs-csi-driver 2.64.0

- name: efs-csi-controller
  title: the EFS CSI controller
  match: {charts: [aws-efs-csi-driver], addons: [aws-efs-csi-driver], images: [aws-efs-csi-driver], labels: {app: efs-csi-controller}}
  needs: [credentials]
  when: {values: [controller.create], equals: ["false"], negate: true}
  daemon_set: false
  namespace: kube-system
  service_account: efs-csi-controller-sa
  paths: {pod: controller, host_network: controller.hostNetwork}
  defaults:
    controller.tolerations: [*critical, {key: efs.csi.aws.com/agent-not-ready, operator: Exists}]
  versions:
    - {chart: < 2.5.6, paths: {pod: controller}}
    - {chart: < 2.2.7, addon: < 1.4, host_network: true}
    - {chart: ">= 2.4.2, < 2.4.9", addon: ">= 1.5.5, < 1.6", host_network: true}
  policies: ["arn:aws:iam::aws:policy/service-role/AmazonEFSCSIDriverPolicy"]
  implied_by_policy: true
  # Teams copy this policy from examples far more often than they use EFS.
  implied_when:
    resources: [aws_efs_file_system, data.aws_efs_file_system, aws_efs_mount_target, aws_efs_access_point]
    any:
      - {kinds: [StorageClass], field: provisioner, equals: [efs.csi.aws.com]}
      - {kinds: [StorageClass], field: storageProvisioner, equals: [efs.csi.aws.com]}
      - {kinds: [PersistentVolume], field: spec.csi.driver, equals: [efs.csi.aws.com]}
  symptom: '"no EC2 IMDS role found", and claims that stay pending'
  source: kubernetes-sigs/aws-efs-csi-driver 4.4.1
  actions:
    core: [elasticfilesystem:CreateAccessPoint, elasticfilesystem:DescribeMountTargets]
    other:
      [ec2:DescribeAvailabilityZones, elasticfilesystem:DeleteAccessPoint, elasticfilesystem:DescribeAccessPoints,
       elasticfilesystem:DescribeFileSystems, elasticfilesystem:TagResource, s3files:CreateAccessPoint,
       s3files:DeleteAccessPoint, s3files:ListAccessPoints, s3files:ListFileSystems, s3files:TagResource,
       sts:AssumeRole]
    source: kubernetes-sigs/aws-efs-csi-driver docs/iam-policy-example.json and its cross-account example
  pod_identity:
    image: ["2.0.3"]
    chart: "3.0.4"
    addon: "2.0.5"
    addon_accounts: [efs-csi-controller-sa, efs-csi-node-sa]
    source: go.mod of kubernetes-sigs/aws-efs-csi-driver, and the EKS User Guide for the add-on

- name: fsx-csi-controller
  title: the FSx CSI controller
  match: {charts: [aws-fsx-csi-driver], addons: [aws-fsx-csi-driver], images: [aws-fsx-csi-driver]}
  needs: [{id: credentials, unless: {secret: aws-secret}}]
  daemon_set: false
  namespace: kube-system
  service_account: fsx-csi-controller-sa
  paths: {pod: controller}
  defaults: {controller.tolerations: *csi-tolerations}
  policies: ["arn:aws:iam::aws:policy/AmazonFSxFullAccess"]
  source: kubernetes-sigs/aws-fsx-csi-driver 1.17.0
  actions:
    core: [fsx:CreateFileSystem]
    other:
      [fsx:DeleteFileSystem, fsx:DescribeFileSystems, fsx:TagResource, fsx:UpdateFileSystem, iam:AttachRolePolicy,
       iam:CreateServiceLinkedRole, iam:PutRolePolicy, s3:ListBucket]
    source: kubernetes-sigs/aws-fsx-csi-driver docs/install.md
  pod_identity:
    image: ["1.2.0"]
    chart: "1.9.0"
    addon_accounts: [fsx-csi-controller-sa, fsx-csi-node-sa]
    source: go.mod of kubernetes-sigs/aws-fsx-csi-driver

- name: mountpoint-s3
  title: the Mountpoint for S3 driver
  match: {charts: [aws-mountpoint-s3-csi-driver], addons: [aws-mountpoint-s3-csi-driver], images: [aws-mountpoint-s3-csi-driver, aws-s3-csi-driver]}
  needs:
    - id: credentials
      unless: {secret: aws-secret, kinds: [PersistentVolume], field: spec.csi.volumeAttributes.authenticationSource, equals: [pod]}
    - id: region
      when: {secret: aws-secret}
      unless: {kinds: [PersistentVolume], field: spec.mountOptions.*, equals: ["*region*"]}
      likely: true
  daemon_set: true
  namespace: kube-system
  service_account: s3-csi-driver-sa
  paths: {pod: node, tolerate_all: node.tolerateAllTaints}
  defaults: {node.tolerateAllTaints: true}
  versions: [{chart: < 2, addon: < 2, host_network: true}] # version 1 mounts from the host
  symptom: '"No signing credentials available", and pods whose volumes never mount'
  source: awslabs/mountpoint-s3-csi-driver 2.7.0
  actions:
    core: [s3:GetObject, s3:PutObject, s3express:CreateSession]
    other: [s3:ListBucket, s3:AbortMultipartUpload, s3:DeleteObject, kms:Decrypt, kms:GenerateDataKey]
    source: awslabs/mountpoint-s3 doc/CONFIGURATION.md
  pod_identity:
    image: ["2.0.0"]
    chart: "2.0.0"
    addon: "2.0.0"
    addon_accounts: [s3-csi-driver-sa, s3-csi-driver-controller-sa]
    source: awslabs/mountpoint-s3-csi-driver README.md

- name: aws-load-balancer-controller
  title: the load balancer controller
  match: {charts: [aws-load-balancer-controller], images: [aws-load-balancer-controller]}
  needs:
    - {id: credentials, unless: {values: [envSecretName]}}
    - id: vpc-id
      unless:
        values: [vpcId, vpcTags]
        flags: [--aws-vpc-id, --aws-vpc-tags]
        any: [{env: [NODENAME], equals: ["i-????????", "i-?????????????????"]}]
      symptom: '"failed to fetch VPC ID from instance metadata", and new Services refused by its webhook'
    - {id: region, unless: {values: [region], flags: [--aws-region]}, symptom: '"failed to introspect region from EC2Metadata"'}
  paths: {host_network: hostNetwork}
  source: kubernetes-sigs/aws-load-balancer-controller 3.5.0
  actions:
    core: [elasticloadbalancing:CreateLoadBalancer, elasticloadbalancing:RegisterTargets]
    other:
      [acm:DescribeCertificate, acm:ListCertificates, cognito-idp:DescribeUserPoolClient,
       ec2:AuthorizeSecurityGroupIngress, ec2:CreateSecurityGroup, ec2:CreateTags, ec2:DeleteSecurityGroup,
       ec2:DeleteTags, ec2:DescribeAccountAttributes, ec2:DescribeAddresses, ec2:DescribeAvailabilityZones,
       ec2:DescribeCoipPools, ec2:DescribeInstances, ec2:DescribeInternetGateways, ec2:DescribeIpamPools,
       ec2:DescribeNetworkInterfaces, ec2:DescribeRouteTables, ec2:DescribeSecurityGroups, ec2:DescribeSubnets,
       ec2:DescribeTags, ec2:DescribeVpcPeeringConnections, ec2:DescribeVpcs, ec2:GetCoipPoolUsage,
       ec2:GetSecurityGroupsForVpc, ec2:RevokeSecurityGroupIngress, "elasticloadbalancing:*",
       iam:CreateServiceLinkedRole, iam:GetServerCertificate, iam:ListServerCertificates, shield:CreateProtection,
       shield:DeleteProtection, shield:DescribeProtection, shield:GetSubscriptionState, waf-regional:AssociateWebACL,
       waf-regional:DisassociateWebACL, waf-regional:GetWebACL, waf-regional:GetWebACLForResource,
       wafv2:AssociateWebACL, wafv2:DisassociateWebACL, wafv2:GetWebACL, wafv2:GetWebACLForResource, wafv2:ListWebACLs]
    source: kubernetes-sigs/aws-load-balancer-controller docs/install/iam_policy.json
  pod_identity:
    image: ["2.7.0"]
    chart: "1.7.0"
    source: kubernetes-sigs/aws-load-balancer-controller#3503

- name: cluster-autoscaler
  title: Cluster Autoscaler
  match: {charts: [cluster-autoscaler, cluster-autoscaler-chart], images: [cluster-autoscaler]}
  needs:
    - id: credentials
      when: {values: [cloudProvider], flags: [--cloud-provider], equals: [aws]}
      unless: {values: [envFromSecret], all: [{values: [awsAccessKeyID]}, {values: [awsSecretAccessKey]}, {values: [awsRegion]}]}
  paths: {service_account: rbac.serviceAccount, host_network: hostNetwork, env: [extraEnv, extraEnvSecrets, extraEnvConfigMaps]}
  full_name: equals
  defaults: {cloudProvider: aws, nameOverride: aws-cluster-autoscaler}
  versions: [{chart: < 9.46.4, defaults: {awsRegion: us-east-1}}]
  symptom: '"Failed to create AWS Manager", and no more scaling'
  source: kubernetes/autoscaler 9.59.0
  actions:
    core: [autoscaling:SetDesiredCapacity, autoscaling:DescribeAutoScalingGroups]
    other:
      [autoscaling:DescribeAutoScalingInstances, autoscaling:DescribeLaunchConfigurations,
       autoscaling:DescribeScalingActivities, autoscaling:DescribeTags, autoscaling:TerminateInstanceInAutoScalingGroup,
       ec2:DescribeImages, ec2:DescribeInstanceTypes, ec2:DescribeLaunchTemplateVersions,
       ec2:GetInstanceTypesFromInstanceRequirements, eks:DescribeNodegroup]
    source: kubernetes/autoscaler cluster-autoscaler/cloudprovider/aws/README.md
  pod_identity:
    image: ["1.26.7", "1.27.6", "1.28.3"]
    chart: "9.35.0"
    source: the SDK that kubernetes/autoscaler vendors

- name: karpenter
  title: the Karpenter controller
  match: {charts: [karpenter], images: [karpenter/controller]}
  needs: [credentials, {id: region, symptom: '"unable to determine region from IMDS"'}]
  paths: {replicas: replicas, host_network: hostNetwork, env: [controller.env]}
  defaults:
    tolerations: [*critical]
    affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions:
      [{key: karpenter.sh/nodepool, operator: DoesNotExist}]
  source: aws/karpenter-provider-aws 1.14.1
  actions:
    core: [ec2:CreateFleet, ec2:RunInstances]
    other:
      [arc-zonal-shift:GetManagedResource, ec2:CreateLaunchTemplate, ec2:CreateTags, ec2:DeleteLaunchTemplate,
       ec2:DescribeAvailabilityZones, ec2:DescribeCapacityReservations, ec2:DescribeImages, ec2:DescribeInstanceStatus,
       ec2:DescribeInstanceTypeOfferings, ec2:DescribeInstanceTypes, ec2:DescribeInstances, ec2:DescribeLaunchTemplates,
       ec2:DescribePlacementGroups, ec2:DescribeSecurityGroups, ec2:DescribeSpotPriceHistory, ec2:DescribeSubnets,
       ec2:TerminateInstances, eks:DescribeCluster, iam:AddRoleToInstanceProfile, iam:CreateInstanceProfile,
       iam:DeleteInstanceProfile, iam:GetInstanceProfile, iam:ListInstanceProfiles, iam:PassRole,
       iam:RemoveRoleFromInstanceProfile, iam:TagInstanceProfile, pricing:GetProducts, sqs:DeleteMessage,
       sqs:GetQueueUrl, sqs:ReceiveMessage, ssm:GetParameter]
    source: aws/karpenter-provider-aws cloudformation.yaml of the getting started guide
  pod_identity:
    image: ["0.32.2"]
    chart: "0.32.2"
    image_tag: controller.image.tag
    source: go.mod of aws/karpenter-provider-aws

- name: external-dns
  title: ExternalDNS
  match: {charts: [external-dns], addons: [external-dns], images: [external-dns]}
  needs:
    - id: credentials
      when: {values: [provider.name, provider], flags: [--provider], equals: [aws, aws-sd]}
      unless: {values: [aws.credentials.secretName, aws.credentials.accessKey, secretConfiguration.enabled]}
  namespace: external-dns
  defaults: {provider.name: aws}
  symptom: '"failed to list hosted zones", and records that go stale'
  source: kubernetes-sigs/external-dns 1.21.1
  actions:
    core: [route53:ChangeResourceRecordSets, route53:ListHostedZones, servicediscovery:RegisterInstance, sts:AssumeRole]
    other:
      [dynamodb:DescribeTable, "dynamodb:PartiQL*", dynamodb:Scan, route53:ListResourceRecordSets,
       "route53:ListTagsForResource*", route53:ListHostedZonesByName, "route53:*HealthCheck", "servicediscovery:*"]
    source: kubernetes-sigs/external-dns docs/tutorials/aws.md, aws-sd.md and docs/registry/dynamodb.md
  pod_identity:
    image: ["0.14.1"]
    chart: "1.14.4"
    addon_accounts: [external-dns]
    source: go.mod of kubernetes-sigs/external-dns

- name: cert-manager
  title: cert-manager
  match: {charts: [cert-manager], addons: [cert-manager], images: [cert-manager-controller]}
  needs:
    - id: credentials
      when:
        kinds: [ClusterIssuer]
        field: spec.acme.solvers.*.dns01.route53
        lacking: &solver-keys [secretAccessKeySecretRef, auth]
        all:
          - {flags: [--issuer-ambient-credentials]}
          - {kinds: [Issuer], field: spec.acme.solvers.*.dns01.route53, lacking: *solver-keys}
  namespace: cert-manager
  paths: {node_selector_override: global.nodeSelector}
  versions: [{chart: < 1.19, addon: < 1.19, paths: {}}]
  symptom: '"no EC2 IMDS role found", and certificates that are not renewed'
  source: cert-manager/cert-manager
  actions:
    core: [route53:ChangeResourceRecordSets, route53:GetChange, sts:AssumeRole]
    other: [route53:ListHostedZonesByName, route53:ListResourceRecordSets]
    source: cert-manager's guide to Route 53
  pod_identity:
    image: ["1.14.0"]
    chart: "1.14.0"
    source: go.mod of cert-manager/cert-manager

- name: external-secrets
  title: External Secrets
  match: {charts: [external-secrets], images: [external-secrets]}
  needs:
    - {id: credentials, when: {kinds: [ClusterSecretStore, SecretStore], field: spec.provider.aws, lacking: [auth.jwt, auth.secretRef]}}
  when: {flags: [webhook, certcontroller], negate: true}
  paths: {host_network: hostNetwork, fallbacks: [global]}
  versions: [{chart: < 0.9.14, paths: {host_network: hostNetwork}}]
  symptom: '"no EC2 IMDS role found", and Secrets that are not refreshed'
  source: external-secrets/external-secrets
  actions:
    core: [secretsmanager:GetSecretValue, secretsmanager:BatchGetSecretValue, "ssm:GetParameter*", sts:AssumeRole]
    other:
      [kms:Decrypt, secretsmanager:CreateSecret, secretsmanager:DeleteResourcePolicy, secretsmanager:DeleteSecret,
       secretsmanager:DescribeSecret, secretsmanager:GetResourcePolicy, secretsmanager:ListSecretVersionIds,
       secretsmanager:ListSecrets, secretsmanager:PutResourcePolicy, secretsmanager:PutSecretValue,
       secretsmanager:RemoveRegionsFromReplication, secretsmanager:ReplicateSecretToRegions, secretsmanager:TagResource,
       ssm:AddTagsToResource, ssm:DescribeParameters, ssm:ListTagsForResource, "ssm:PutParameter*", sts:TagSession]
    source: external-secrets/external-secrets docs/provider/aws-*.md
  pod_identity:
    image: ["0.9.10"]
    chart: "0.9.10"
    source: go.mod of external-secrets/external-secrets

- name: secrets-store-provider
  title: the Secrets Store CSI provider
  match: {charts: [secrets-store-csi-driver-provider-aws], addons: [aws-secrets-store-csi-driver-provider], images: [secrets-store-csi-driver-provider-aws]}
  needs: []
  daemon_set: true
  source: aws/secrets-store-csi-driver-provider-aws 3.1.1

- name: aws-for-fluent-bit
  title: Fluent Bit
  match: {charts: [aws-for-fluent-bit], images: [aws-for-fluent-bit]}
  config:
    format: fluent-bit
    values: [{path: additionalFilters, only: filters}, {path: filter.extraFilters, only: filters}, {path: additionalOutputs, only: outputs}]
  needs:
    - id: credentials
      when:
        values: [cloudWatchLogs.enabled, cloudWatch.enabled, firehose.enabled, kinesis.enabled, kinesis_streams.enabled, s3.enabled]
        equals: ["true"]
        any:
          - &aws-outputs
            settings: [outputs.*.name]
            equals: [cloudwatch*, kinesis*, firehose, s3]
            any: [{settings: [outputs.*.aws_auth], equals: ["on", "true", "yes"]}]
          - all: [{values: [opensearch.enabled]}, {values: [opensearch.awsAuth], equals: &switched-off ["Off", "off", "false"], negate: true}]
          - all: [{values: [elasticsearch.enabled]}, {values: [elasticsearch.awsAuth], equals: *switched-off, negate: true}]
    - &aws-filter
      id: instance-id
      when: {settings: [filters.*.name], equals: [aws]}
      symptom: '"Could not retrieve ec2 metadata from IMDS"'
  daemon_set: true
  paths: {host_network: hostNetwork}
  defaults: {cloudWatchLogs.enabled: true}
  policies: &cloudwatch-policy ["arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy"]
  source: aws/eks-charts 0.2.0
  actions: &fluent-bit-actions
    core:
      [logs:PutLogEvents, firehose:PutRecordBatch, kinesis:PutRecords, s3:PutObject, "es:ESHttp*", "aoss:*",
       sts:AssumeRole]
    other:
      [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogStreams, logs:PutRetentionPolicy, ec2:DescribeTags]
    source: fluent/fluent-bit-docs pipeline/outputs
  pod_identity:
    image: ["2.32.5"]
    chart: "0.2.0"
    source: aws/aws-for-fluent-bit#888, aws/eks-charts

- name: fluent-bit
  title: Fluent Bit
  match: {charts: [fluent-bit, fluent-bit-collector], images: [fluent/fluent-bit]}
  config:
    format: fluent-bit
    values: [{path: config.filters, only: filters}, {path: config.outputs, only: outputs}, config.extraFiles.*, config.pipeline]
    config_maps: [existingConfigMap]
  needs: [{id: credentials, when: *aws-outputs}, *aws-filter]
  paths: {host_network: hostNetwork, kind: kind, env: [env, envWithTpl]}
  defaults: {kind: DaemonSet}
  source: fluent/helm-charts 0.58.1
  actions: *fluent-bit-actions
  pod_identity:
    image: ["3.2.10"]
    image_tag: "" # the chart may run aws-for-fluent-bit, which is numbered differently
    source: src/aws/flb_aws_credentials_http.c of fluent/fluent-bit

- name: cloudwatch-observability
  title: the CloudWatch Observability agent
  match: {charts: [amazon-cloudwatch-observability], addons: [amazon-cloudwatch-observability]}
  needs: [credentials, instance-id]
  daemon_set: true
  host_network: true
  namespace: amazon-cloudwatch
  service_account: cloudwatch-agent
  tolerations: [{operator: Exists}]
  paths: {pod: agent, host_network: agent.hostNetwork}
  versions:
    - {chart: < 6.2, addon: < 6.2, paths: {pod: agent}}
    - {chart: < 2.0.1, addon: < 2.0.1, host_network: false}
  policies: ["arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy", AWSXrayWriteOnlyAccess]
  symptom: &on-premise '"Detected the instance is OnPremise", and no metrics'
  source: aws-observability/helm-charts 6.4.0
  actions: &cloudwatch-actions
    core: [cloudwatch:PutMetricData, logs:PutLogEvents]
    other:
      [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogGroups, logs:DescribeLogStreams,
       logs:PutRetentionPolicy, "xray:GetSampling*", xray:PutTelemetryRecords, ec2:DescribeTags, ec2:DescribeVolumes,
       xray:PutTraceSegments]
    source: CloudWatchAgentServerPolicy
  pod_identity:
    addon: "3.1.0"
    image_tag: ""
    addon_accounts: [cloudwatch-agent]
    source: the CloudWatch User Guide

- name: aws-cloudwatch-metrics
  title: the CloudWatch agent
  match: {charts: [aws-cloudwatch-metrics], images: [cloudwatch-agent]}
  needs: [credentials, instance-id]
  daemon_set: true
  paths: {host_network: hostNetwork}
  policies: *cloudwatch-policy
  symptom: *on-premise
  source: aws/eks-charts 0.0.11, aws/amazon-cloudwatch-agent#1101
  actions: *cloudwatch-actions
  evidence: reported
  pod_identity:
    image: ["1.300032.0"]
    chart: "0.0.10"
    source: go.mod of aws/amazon-cloudwatch-agent, aws/eks-charts

- name: adot-collector
  title: the ADOT collector
  match: {charts: [adot-exporter-for-eks-on-ec2], images: [aws-otel-collector]}
  config: {format: opentelemetry, env: [AOT_CONFIG_CONTENT]}
  needs:
    - id: credentials
      when:
        values: [adotCollector.daemonSet.service.metrics.exporters.*]
        equals: [aws*, prometheusremotewrite]
        any: [&calls-aws {settings: [exporters.awsemf, exporters.awsxray, exporters.awscloudwatchlogs, exporters.awss3, exporters.awskinesis, receivers.awscloudwatch, extensions.sigv4auth]}]
    - id: instance-id
      when:
        values: [adotCollector.daemonSet.service.metrics.receivers.*]
        equals: [awscontainerinsightreceiver]
        any: [&container-insights {settings: [receivers.awscontainerinsight]}]
      likely: true
      symptom: '"Failed to get ec2 metadata"'
    - &ec2-detector
      id: host-attributes
      what: EC2 attributes
      when: {settings: [processors.resourcedetection.*.detectors.*], equals: [ec2]}
      unless: {settings: [processors.resourcedetection.*.eks.node_from_env_var]}
      likely: true # it starts without them unless `fail_on_missing_metadata` is set
      symptom: '"EC2 metadata unavailable", and telemetry without its host and cloud attributes'
  when: {values: [adotCollector.daemonSet.enabled], equals: ["false"], negate: true}
  service_account: adot-collector-sa
  paths: {pod: adotCollector.daemonSet, namespace: adotCollector.daemonSet.namespace, kind: adotCollector.kind}
  defaults:
    adotCollector.kind: DaemonSet
    adotCollector.daemonSet.namespace: amazon-metrics
    adotCollector.daemonSet.service.metrics.exporters: [prometheusremotewrite]
  policies: *cloudwatch-policy
  source: aws-observability/aws-otel-helm-charts 0.22.0
  actions: &collector-actions
    core: [aps:RemoteWrite, logs:PutLogEvents, xray:PutTraceSegments, cloudwatch:PutMetricData, sts:AssumeRole]
    other:
      [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogGroups, logs:DescribeLogStreams,
       logs:PutRetentionPolicy, "xray:GetSampling*", xray:PutTelemetryRecords, ec2:DescribeTags, ec2:DescribeVolumes,
       ssm:GetParameters]
    unless: {settings: [exporters.awss3, exporters.awskinesis, receivers.awscloudwatch]}
    source: ADOT's AWSDistroOpenTelemetryPolicy, CloudWatchAgentServerPolicy and AmazonPrometheusRemoteWriteAccess
  pod_identity:
    image: ["0.36.0"]
    chart: "0.22.0"
    image_tag: adotCollector.image.tag
    source: go.mod of aws-observability/aws-otel-collector

- name: opentelemetry-collector
  title: the OpenTelemetry collector
  match: {charts: [opentelemetry-collector], images: [opentelemetry-collector, opentelemetry-collector-contrib, opentelemetry-collector-k8s]}
  config: {format: opentelemetry, values: [config, alternateConfig, spec.config], config_maps: [configMap.existingName]}
  needs:
    - {id: credentials, when: *calls-aws}
    - {id: instance-id, when: *container-insights, likely: true, symptom: '"Failed to get ec2 metadata"'}
    - *ec2-detector
  paths: {host_network: hostNetwork, kind: mode}
  defaults: {config.service.extensions: [health_check]} # the chart's own pipelines use nothing of AWS
  source: open-telemetry/opentelemetry-helm-charts 0.170.0, open-telemetry/opentelemetry-collector-contrib#37453
  actions: *collector-actions
  pod_identity:
    image: ["0.89.0"]
    chart: "0.74.0"
    source: go.mod of aws-observability/aws-otel-collector as it took each release, open-telemetry/opentelemetry-helm-charts

- name: adot-operator
  title: the ADOT operator
  match: {addons: [adot]}
  needs: []
  source: aws-observability/aws-otel-helm-charts

- name: node-termination-handler
  title: the node termination handler
  match: &handler {charts: [aws-node-termination-handler], images: [aws-node-termination-handler]}
  needs: [{id: interruption-notices, what: interruption notices}]
  when: {values: [enableSqsTerminationDraining], env: [ENABLE_SQS_TERMINATION_DRAINING], equals: ["true"], negate: true}
  daemon_set: true
  host_network: true
  paths: {host_network: useHostNetwork}
  defaults: {tolerations: [{operator: Exists}]}
  symptom: '"unable to get a response from IMDS", and nodes that end undrained'
  source: aws/aws-node-termination-handler 0.27.6

- name: node-termination-queue
  title: the node termination handler's queue processor
  match: *handler
  needs: [credentials]
  when: {values: [enableSqsTerminationDraining], env: [ENABLE_SQS_TERMINATION_DRAINING], equals: ["true"]}
  paths: {replicas: replicas}
  source: aws/aws-node-termination-handler 0.27.6
  actions:
    core: [sqs:ReceiveMessage, autoscaling:CompleteLifecycleAction]
    other:
      [autoscaling:DescribeAutoScalingInstances, autoscaling:DescribeTags, ec2:DescribeInstances, sqs:DeleteMessage]
    source: aws/aws-node-termination-handler README.md
  pod_identity:
    image: ["1.21.0"]
    chart: "0.23.0"
    source: go.mod of aws/aws-node-termination-handler

- name: velero
  title: Velero
  match: {charts: [velero], images: [velero/velero]}
  needs:
    - id: credentials
      when:
        values: [configuration.provider, configuration.backupStorageLocation.*.provider, configuration.volumeSnapshotLocation.*.provider]
        kinds: [BackupStorageLocation]
        field: spec.provider
        equals: [aws, velero.io/aws]
      unless:
        values: [credentials.extraSecretRef, configuration.backupStorageLocation.*.credential.name]
        kinds: [BackupStorageLocation]
        field: spec.credential.name
        all:
          - {values: [credentials.secretContents.cloud], secret_names: [credentials.existingSecret]}
          - {values: [credentials.useSecret], equals: ["false"], negate: true}
  daemon_set: false
  service_account: "{fullname}-server"
  paths: {service_account: serviceAccount.server, env: [configuration.extraEnvVars, credentials.extraEnvVars]}
  symptom: '"no EC2 IMDS role found", and backups that fail'
  source: vmware-tanzu/helm-charts 12.1.0
  pod_identity:
    image: ["1.10.0"]
    init_container: velero-plugin-for-aws
    source: go.mod of vmware-tanzu/velero-plugin-for-aws
  actions:
    core: [s3:PutObject, ec2:CreateSnapshot, sts:AssumeRole]
    other:
      [ec2:CreateTags, ec2:CreateVolume, ec2:DeleteSnapshot, ec2:DescribeSnapshots, ec2:DescribeVolumes,
       kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:Encrypt, "kms:GenerateDataKey*", kms:ListGrants,
       kms:ListRetirableGrants, "kms:ReEncrypt*", kms:RetireGrant, kms:RevokeGrant, s3:AbortMultipartUpload,
       s3:DeleteObject, s3:GetObject, s3:ListBucket, s3:ListMultipartUploadParts, s3:PutObjectTagging]
    source: vmware-tanzu/velero-plugin-for-aws README.md

- name: loki
  title: Loki
  match: {charts: [loki, loki-distributed, loki-simple-scalable], images: [grafana/loki]}
  config:
    values:
      - loki.structuredConfig
      - loki.config
      - config
      - {path: loki.storage_config, under: storage_config}
      - {path: loki.storageConfig, under: storage_config}
      - {path: loki.commonConfig, under: common}
      - {path: loki.storage, under: chart}
  needs:
    - id: credentials
      when:
        settings: &loki-buckets [common.storage.s3, common.storage.object_store.s3, storage_config.aws.s3, storage_config.aws.bucketnames, storage_config.object_store.s3]
        all:
          - {values: [loki.storage.bucketNames.chunks, loki.storage.s3, loki.storage.object_store.s3]}
          - {values: [loki.storage.type], equals: [s3]}
          - {values: [loki.storage.object_store.type], equals: [s3]}
      unless: &own-store
        values: [minio.enabled]
        settings: ["**.access_key_id", "**.access_key", "**.accessKeyId"]
        any:
          - {settings: ["**.s3"], equals: ["*://*:*@*"]}
          # A store that is not AWS's has no use for the node role.
          - all:
              - {settings: &endpoints ["**.s3.endpoint", "**.aws.endpoint"]}
              - {settings: *endpoints, equals: ["*amazonaws.com*"], negate: true}
  paths:
    pod: singleBinary
    fallbacks: [write, ingester, defaults, loki, ""]
    service_account: serviceAccount
    env: [env, global.extraEnv, defaults.extraEnv, singleBinary.extraEnv, write.extraEnv, ingester.extraEnv]
    env_from: [extraEnvFrom, global.extraEnvFrom, defaults.extraEnvFrom, singleBinary.extraEnvFrom, write.extraEnvFrom, ingester.extraEnvFrom]
  defaults: {loki.storage.type: s3, loki.storage.object_store.type: s3}
  symptom: '"no EC2 IMDS role found", and logs that are never stored'
  service_account_varies: true # some versions leave the release out of its name
  source: grafana/loki 7.3.0, grafana-community/helm-charts 18.11.0
  actions: &loki-actions
    core: [s3:PutObject, s3:GetObject]
    other:
      [s3:ListBucket, s3:DeleteObject, dynamodb:BatchGetItem, dynamodb:BatchWriteItem, dynamodb:DeleteItem, dynamodb:DescribeTable,
       dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:UpdateItem, kms:Decrypt, kms:GenerateDataKey]
    source: Loki's guide to storage
  pod_identity: &loki-pod-identity
    image: ["3.0.0"]
    image_tag: loki.image.tag
    source: go.mod of grafana/loki

- name: loki-stack
  title: Loki
  match: {charts: [loki-stack]}
  config: {values: [loki.config]}
  needs: [{id: credentials, when: {settings: *loki-buckets}, unless: *own-store}]
  when: {values: [loki.enabled], equals: ["false"], negate: true}
  paths: {pod: loki, replicas: loki.replicas}
  defaults: {nameOverride: loki}
  versions: [{chart: ">= 2.8", defaults: {loki.image.tag: "2.6.1"}}] # its subchart's image, whatever its appVersion says
  symptom: '"no EC2 IMDS role found", and logs that are never stored'
  source: grafana/helm-charts 2.10.3
  actions: *loki-actions
  pod_identity: *loki-pod-identity

- name: mimir
  title: Mimir
  match: {charts: [mimir-distributed], images: [grafana/mimir]}
  config: {values: [mimir.structuredConfig, mimir.config]}
  needs:
    - id: credentials
      when:
        settings: &mimir-backends [common.storage.backend, blocks_storage.backend]
        equals: [s3]
        # The chart makes S3 the backend.
        all: [{settings: [blocks_storage.s3]}, {settings: *mimir-backends, negate: true}]
      unless: *own-store
  paths:
    pod: ingester
    service_account: serviceAccount
    env: [global.extraEnv, ingester.env]
    env_from: [global.extraEnvFrom, ingester.extraEnvFrom]
  defaults: {nameOverride: mimir, minio.enabled: true}
  symptom: '"Unable to successfully connect to configured object storage", and pods that never start'
  source: grafana/helm-charts 2.0.14, grafana/mimir, thanos-io/objstore
  actions: &objstore-actions
    core: [s3:PutObject, s3:GetObject]
    other: [s3:ListBucket, s3:DeleteObject, kms:Decrypt, kms:Encrypt, kms:GenerateDataKey]
    source: thanos-io/objstore README.md

- name: tempo
  title: Tempo
  match: {charts: [tempo, tempo-distributed], images: [grafana/tempo]}
  config: {values: [{path: tempo.storage, under: storage}, {path: storage, under: storage}, tempo.structuredConfig, config]}
  needs: [{id: credentials, when: {settings: [storage.trace.backend], equals: [s3]}, unless: *own-store}]
  paths:
    fallbacks: [ingester, defaults]
    replicas: replicas
    env: [tempo.extraEnv, global.extraEnv, defaults.extraEnv, ingester.extraEnv, querier.extraEnv]
    env_from: [tempo.extraEnvFrom, global.extraEnvFrom, defaults.extraEnvFrom, ingester.extraEnvFrom, querier.extraEnvFrom]
  defaults: {nameOverride: tempo}
  symptom: '"Access Denied" when it lists its bucket, and pods that never start'
  source: grafana-community/helm-charts 2.2.4 and 3.3.0
  actions:
    core: [s3:PutObject, s3:GetObject]
    other: [s3:ListBucket, s3:DeleteObject, s3:GetObjectTagging, s3:PutObjectTagging, kms:Decrypt, kms:GenerateDataKey]
    source: Tempo's guide to S3 permissions
  pod_identity:
    image: ["2.6.0"]
    image_tag: tempo.image.tag
    source: minio-go in go.mod of grafana/tempo

- name: thanos-store
  title: the Thanos store gateway
  match: &thanos {charts: [thanos], images: [thanos]}
  config: &thanos-config {values: [objstoreConfig], secrets: [existingObjstoreSecret], env: [OBJSTORE_CONFIG]}
  needs: &thanos-needs
    - id: credentials
      when: {settings: [type], equals: [s3, S3]}
      unless:
        settings: [config.access_key]
        all: [{settings: [config.endpoint]}, {settings: [config.endpoint], equals: ["*amazonaws.com*"], negate: true}]
      symptom: '"Access Denied" from S3, and metrics that are neither stored nor read'
  when: {values: [storegateway.enabled], flags: [store], in_sight: true}
  service_account: "{fullname}-storegateway"
  paths: {pod: storegateway}
  source: &thanos-source bitnami/charts 17.6.0, thanos-io/objstore
  actions: *objstore-actions
  pod_identity: &thanos-pod-identity
    image: ["0.36.0"]
    source: &thanos-pod-identity-source thanos-io/thanos#7335

- name: thanos-compactor
  title: the Thanos compactor
  match: *thanos
  config: *thanos-config
  needs: *thanos-needs
  when: {values: [compactor.enabled], flags: [compact], in_sight: true}
  service_account: "{fullname}-compactor"
  paths: {pod: compactor}
  source: *thanos-source
  actions: *objstore-actions
  pod_identity: *thanos-pod-identity

- name: thanos-receiver
  title: the Thanos receiver
  match: *thanos
  config: *thanos-config
  needs: *thanos-needs
  when: {values: [receive.enabled], flags: [receive], in_sight: true}
  service_account: "{fullname}-receive"
  paths: {pod: receive}
  source: *thanos-source
  actions: *objstore-actions
  pod_identity: *thanos-pod-identity

- name: thanos-sidecar
  title: the Thanos sidecar
  match: {charts: [kube-prometheus-stack], images: [thanos]}
  config:
    values: [prometheus.prometheusSpec.thanos.objectStorageConfig.secret]
    secrets:
      - prometheus.prometheusSpec.thanos.objectStorageConfig.existingSecret.name
      - prometheus.prometheusSpec.thanos.objectStorageConfig.name
      - spec.thanos.objectStorageConfig.name
    env: [OBJSTORE_CONFIG]
  needs: *thanos-needs
  when: {values: [prometheus.prometheusSpec.thanos.objectStorageConfig, spec.thanos.objectStorageConfig], flags: [sidecar], in_sight: true}
  service_account: "{fullname}-prometheus"
  full_name_length: 26
  paths:
    pod: prometheus.prometheusSpec
    service_account: prometheus.serviceAccount
    replicas: prometheus.prometheusSpec.replicas
    host_network: prometheus.prometheusSpec.hostNetwork
  source: prometheus-community/helm-charts, thanos-io/objstore
  actions: *objstore-actions
  pod_identity:
    image: ["0.36.0"]
    image_tag: prometheusOperator.thanosImage.tag
    source: *thanos-pod-identity-source

- name: vault
  title: Vault
  match: {charts: [vault], images: [hashicorp/vault]}
  config:
    format: vault
    values:
      - {path: server.standalone.config, when: {values: [server.ha.enabled], negate: true}}
      - {path: server.ha.config, when: {all: [{values: [server.ha.enabled]}, {values: [server.ha.raft.enabled], negate: true}]}}
      - {path: server.ha.raft.config, when: {values: [server.ha.raft.enabled]}}
    env: [VAULT_LOCAL_CONFIG]
  needs:
    - id: credentials
      when:
        settings: [seal.awskms, storage.s3, storage.dynamodb]
        lacking: [access_key]
        any: [{env: [VAULT_SEAL_TYPE], equals: [awskms]}]
      unless: {any: [{values: [server.extraSecretEnvironmentVars.*.envName], equals: [AWS_ACCESS_KEY_ID]}]}
  # The same image is the agent in other applications' pods.
  when:
    all:
      - {values: [server.enabled], flags: [server]}
      - {values: [global.externalVaultAddr, injector.externalVaultAddr, server.dev.enabled], negate: true, in_sight: true}
  paths: {pod: server, namespace: global.namespace, host_network: server.hostNetwork, env: [server.extraEnvironmentVars]}
  defaults: {server.enabled: "-"}
  symptom: '"error fetching AWS KMS wrapping key information", and a Vault that stays sealed'
  source: hashicorp/vault-helm 0.34.1
  actions:
    core: [kms:Decrypt, kms:Encrypt, sts:AssumeRole]
    other: [kms:DescribeKey]
    unless: {settings: [storage.s3, storage.dynamodb]}
    source: Vault's guide to the awskms seal

- name: flux-source-controller
  title: Flux's source controller
  match: {charts: [flux2], images: [fluxcd/source-controller]}
  needs:
    - id: credentials
      when: {kinds: [Bucket, OCIRepository, HelmRepository], field: spec, having: &on-aws {provider: [aws]}, lacking: &own-login [secretRef, serviceAccountName]}
  when: {values: [sourceController.create], equals: ["false"], negate: true}
  service_account: source-controller
  paths: {pod: sourceController}
  symptom: '"no EC2 IMDS role found", and sources in ECR or S3 that are never fetched'
  source: fluxcd-community/helm-charts 2.18.3, fluxcd/source-controller
  actions:
    core: [ecr:BatchGetImage, s3:GetObject]
    other:
      [ecr:BatchCheckLayerAvailability, ecr:DescribeImageScanFindings, ecr:DescribeImages, ecr:DescribeRepositories,
       ecr:GetAuthorizationToken, ecr:GetDownloadUrlForLayer, "ecr:GetLifecyclePolicy*", ecr:GetRepositoryPolicy,
       ecr:ListImages, ecr:ListTagsForResource, "ecr-public:Get*", "ecr-public:Describe*",
       ecr-public:BatchCheckLayerAvailability, sts:GetServiceBearerToken, s3:ListBucket]
    source: fluxcd/website content/en/flux/integrations/aws.md
  pod_identity:
    image: ["1.2.1"]
    image_tag: sourceController.tag
    source: go.mod of fluxcd/source-controller

- name: flux-image-reflector
  title: Flux's image reflector
  match: {charts: [flux2], images: [fluxcd/image-reflector-controller]}
  needs: [{id: credentials, when: {kinds: [ImageRepository], field: spec, having: *on-aws, lacking: *own-login}}]
  when: {values: [imageReflectionController.create], equals: ["false"], negate: true}
  service_account: image-reflector-controller
  paths: {pod: imageReflectionController}
  symptom: '"no EC2 IMDS role found", and images in ECR that are never scanned'
  source: fluxcd-community/helm-charts 2.18.3
  actions:
    core: [ecr:BatchGetImage]
    other:
      [ecr:BatchCheckLayerAvailability, ecr:DescribeImageScanFindings, ecr:DescribeImages, ecr:DescribeRepositories,
       ecr:GetAuthorizationToken, ecr:GetDownloadUrlForLayer, "ecr:GetLifecyclePolicy*", ecr:GetRepositoryPolicy,
       ecr:ListImages, ecr:ListTagsForResource, "ecr-public:Get*", "ecr-public:Describe*",
       ecr-public:BatchCheckLayerAvailability, sts:GetServiceBearerToken]
    source: fluxcd/website content/en/flux/integrations/aws.md
  pod_identity:
    image: ["0.31.1"]
    chart: "2.12.0"
    image_tag: imageReflectionController.tag
    source: go.mod of fluxcd/image-reflector-controller, fluxcd-community/helm-charts

- name: keda
  title: the KEDA operator
  match: {charts: [keda], images: [kedacore/keda]}
  needs:
    - id: credentials
      when:
        kinds: &scaled [ScaledObject, ScaledJob]
        field: spec.triggers.*
        having: {type: [aws-*]}
        lacking: [authenticationRef, metadata.awsAccessKeyID, metadata.awsAccessKeyIDFromEnv]
        any: [{kinds: *scaled, field: spec.triggers.*, having: {type: [aws-*], metadata.identityOwner: [operator]}}]
        all:
          - {kinds: *scaled, field: spec.triggers.*, having: {type: [aws-*], authenticationRef.name: ["*"]}}
          - {kinds: [TriggerAuthentication, ClusterTriggerAuthentication], field: spec.podIdentity.provider, equals: [aws, aws-eks]}
      unless:
        any:
          - {all: [{values: [podIdentity.aws.irsa.enabled]}, {values: [podIdentity.aws.irsa.roleArn]}]}
          - {values: ['serviceAccount.annotations.eks\.amazonaws\.com/role-arn']}
  service_account: keda-operator
  paths: {pod: operator, fallbacks: [""], service_account: serviceAccount.operator, host_network: operator.useHostNetwork, env: [env]}
  versions: [{chart: < 2.14, paths: {service_account: serviceAccount, replicas: operator.replicaCount}}]
  symptom: '"no EC2 IMDS role found", and workloads that no longer scale'
  source: kedacore/charts 2.20.2, kedacore/keda
  pod_identity:
    image: ["2.13.0"]
    chart: "2.13.0"
    image_tag: image.keda.tag
    source: go.mod of kedacore/keda

- name: datadog-agent
  title: the Datadog agent
  match: {charts: [datadog], images: [datadog*/agent, "*.datadoghq.com/agent"]}
  needs:
    - {id: host-name, what: host name, degrades: true, unless: {values: [providers.eks.ec2.useHostnameFromFile], env: [DD_HOSTNAME_FILE]}}
    - {id: cluster-name, degrades: true, unless: {values: [datadog.clusterName], env: [DD_CLUSTER_NAME]}}
  daemon_set: true
  paths: {pod: agents, host_network: agents.useHostNetwork, env: [datadog.env]}
  symptom: '"could not fetch token from IMDSv2", and hosts that count twice'
  source: DataDog/helm-charts 3.240.0, DataDog/helm-charts#1797
  evidence: reported

- name: cilium-agent
  title: the Cilium agent
  match: {charts: [cilium], images: [cilium/cilium], labels: {k8s-app: cilium}}
  needs: []
  daemon_set: true
  host_network: true
  service_account: cilium
  defaults: {tolerations: [{operator: Exists}]}
  outlives_drain: true
  source: cilium/charts 1.20.0

- name: cilium-operator
  title: the Cilium operator
  match: {charts: [cilium], images: [cilium/operator-aws]}
  needs:
    - id: credentials
      when: &eni-mode {values: [eni.enabled], flags: [cilium-operator-aws], equals: ["true"]}
      unless: {values: [eni.iamRole], secret: cilium-aws}
    # It reads its region from this document when it starts, even with a role and AWS_REGION.
    - {id: identity-document, what: instance identity document, when: *eni-mode, symptom: '"unable to retrieve instance identity document"'}
  host_network: true
  service_account: cilium-operator
  paths: {pod: operator, service_account: serviceAccounts.operator, replicas: operator.replicas, host_network: operator.hostNetwork}
  source: cilium/charts 1.20.0, cilium/cilium pkg/aws/api/api.go
  actions:
    core: [ec2:AssignPrivateIpAddresses]
    other:
      [ec2:AssignIpv6Addresses, ec2:AssociateAddress, ec2:AttachNetworkInterface, ec2:CreateNetworkInterface,
       ec2:CreateTags, ec2:DeleteNetworkInterface, ec2:DescribeAddresses, ec2:DescribeInstanceTypes,
       ec2:DescribeInstances, ec2:DescribeManagedPrefixLists, ec2:DescribeNetworkInterfaces, ec2:DescribeRouteTables,
       ec2:DescribeSecurityGroups, ec2:DescribeSubnets, ec2:DescribeTags, ec2:DescribeVpcs,
       ec2:GetManagedPrefixListEntries, ec2:GetSecurityGroupsForVpc, ec2:ModifyNetworkInterfaceAttribute,
       ec2:UnassignPrivateIpAddresses]
    source: cilium/cilium Documentation/network/concepts/ipam/eni.rst and pkg/aws/api/api.go

- name: calico
  title: Calico
  match: {charts: [tigera-operator], images: [calico/node]}
  needs: []
  host_network: true
  evidence: unconfirmed

- name: kube2iam
  title: kube2iam
  match: {charts: [kube2iam-chart, kube2iam], images: [kube2iam]}
  needs: [credentials]
  full_name: equals
  daemon_set: true
  host_network: true
  proxies_imds: true
  source: jtblin/kube2iam
  actions:
    core: [sts:AssumeRole]
    other: [ec2:DescribeRegions]
    source: jtblin/kube2iam README.md
  pod_identity:
    image: ["0.15.0"]
    source: go.mod of jtblin/kube2iam

- name: kiam-server
  title: the kiam server
  match: {charts: [kiam], labels: {app: kiam, component: server}}
  needs: [credentials]
  when: {values: [server.enabled], equals: ["false"], negate: true}
  service_account: "{fullname}-server"
  paths: {pod: server, service_account: serviceAccounts.server, host_network: server.useHostNetwork}
  proxies_imds: true
  source: uswitch/kiam 6.1.2
  evidence: unconfirmed
  actions:
    core: [sts:AssumeRole]
    source: uswitch/kiam docs/IAM.md
  pod_identity: {never: true, source: go.mod of uswitch/kiam 4.2}

- name: gateway-api-controller
  title: the Gateway API controller
  match: {charts: [aws-gateway-controller-chart], images: [aws-gateway-controller]}
  needs:
    - credentials
    - {id: vpc-id, unless: {values: [clusterVpcId], env: [CLUSTER_VPC_ID]}, symptom: '"vpcId is not specified"'}
    - {id: region, sdk: false, unless: {values: [awsRegion], env: [REGION]}}
    - {id: account-id, unless: {values: [awsAccountId], env: [AWS_ACCOUNT_ID]}}
    - {id: cluster-name, unless: {values: [clusterName], env: [CLUSTER_NAME]}}
  service_account: gateway-api-controller
  paths: {pod: deployment, service_account: serviceAccount, replicas: deployment.replicas}
  source: aws/aws-application-networking-k8s 2.1.3
  actions:
    core: [vpc-lattice:CreateService]
    other:
      [acm:ListCertificates, ec2:DescribeSecurityGroups, ec2:DescribeSubnets, ec2:DescribeTags, ec2:DescribeVpcs,
       firehose:TagDeliveryStream, iam:CreateServiceLinkedRole, "logs:*LogDelivery", logs:ListLogDeliveries,
       logs:DescribeLogGroups, logs:DescribeResourcePolicies, logs:PutResourcePolicy, s3:GetBucketPolicy,
       s3:PutBucketPolicy, tag:GetResources, tag:TagResources, tag:UntagResources, "vpc-lattice:*"]
    source: aws/aws-application-networking-k8s files/controller-installation/recommended-inline-policy.json
  pod_identity:
    image: ["1.0.4"]
    chart: "1.0.4"
    source: go.mod of aws/aws-application-networking-k8s

- name: ack-controller
  title: the ACK controller
  match: {charts: [aws-controllers-k8s/*-chart], images: [aws-controllers-k8s/*-controller]}
  needs: [{id: credentials, unless: {values: [aws.credentials.secretName]}}]
  service_account: ack-{stem}-controller
  paths: {pod: deployment, service_account: serviceAccount, replicas: deployment.replicas, host_network: deployment.hostNetwork}
  symptom: '"unable to determine account info"'
  source: aws-controllers-k8s/s3-controller 1.10.0

- name: vpc-cni
  title: the VPC CNI
  match: {charts: [aws-vpc-cni], addons: [vpc-cni], images: [amazon-k8s-cni]}
  needs: []
  daemon_set: true
  host_network: true
  namespace: kube-system
  service_account: aws-node
  defaults: {tolerations: [{operator: Exists}]}
  source: aws/eks-charts 1.22.4
  actions:
    core: [ec2:AssignPrivateIpAddresses, ec2:AssignIpv6Addresses]
    other:
      ["ec2:*NetworkInterface*", ec2:CreateTags, ec2:DescribeInstanceTypes, ec2:DescribeInstances,
       ec2:DescribeSecurityGroups, ec2:DescribeSubnets, ec2:DescribeTags, ec2:UnassignPrivateIpAddresses]
    source: AmazonEKS_CNI_Policy
  pod_identity:
    image: ["1.15.5"]
    addon: "1.15.5"
    addon_accounts: [aws-node]
    source: the EKS User Guide

- name: kube-proxy
  match: {addons: [kube-proxy], images: [kube-proxy]}
  needs: []
  daemon_set: true
  host_network: true
  tolerations: [{operator: Exists}]
  source: eksctl-io/eksctl

- name: eks-pod-identity-agent
  title: the Pod Identity agent
  match: {charts: [eks-pod-identity-agent], addons: [eks-pod-identity-agent], images: [eks-pod-identity-agent]}
  needs: []
  daemon_set: true
  host_network: true
  defaults: {tolerations: [{operator: Exists}]}
  source: aws/eks-pod-identity-agent

- name: coredns
  title: CoreDNS
  match: {charts: [coredns], addons: [coredns], images: [coredns]}
  needs: []
  evidence: unconfirmed

- name: metrics-server
  match: {charts: [metrics-server], addons: [metrics-server], images: [metrics-server]}
  needs: []
  source: kubernetes-sigs/metrics-server

- name: guardduty-agent
  title: the GuardDuty agent
  match: {addons: [aws-guardduty-agent]}
  needs: []
  daemon_set: true
  source: the EKS User Guide
  evidence: unconfirmed
