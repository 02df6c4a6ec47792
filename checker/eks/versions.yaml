# What hopcheck knows about versions. docs/architecture.md says how to refresh it.
# The thresholds of a community module are in its adapter, and those of a chart's defaults in the catalogue.
known_until: "2026-12"

# One row for each minor version of Kubernetes. A cell that is not confirmed is left out.
kubernetes:
  - {minor: 25, released: "20220823", karpenter: "0.25"}
  - {minor: 26, released: "20221208", karpenter: "0.28"}
  - {minor: 27, released: "20230411", karpenter: "0.28"}
  - {minor: 28, released: "20230815", karpenter: "0.31", autoscaler_chart: 9.34.0}
  - {minor: 29, released: "20231213", karpenter: "0.34", autoscaler_chart: 9.35.0}
  - {minor: 30, released: "20240417", karpenter: "0.37", autoscaler_chart: 9.37.0, amazon_linux: "20240514", bottlerocket: 1.20.0}
  - {minor: 31, released: "20240813", karpenter: 1.0.5, autoscaler_chart: 9.38.0, amazon_linux: "20240917", bottlerocket: 1.22.0}
  - {minor: 32, released: "20241211", karpenter: "1.2", autoscaler_chart: 9.45.0, amazon_linux: "20241225", bottlerocket: 1.30.0}
  - {minor: 33, released: "20250423", karpenter: "1.5", autoscaler_chart: 9.47.0, amazon_linux: "20250519", bottlerocket: 1.39.0}
  - {minor: 34, released: "20250827", karpenter: "1.6", autoscaler_chart: 9.52.0, amazon_linux: "20250915"}
  - {minor: 35, released: "20251217", karpenter: "1.9", autoscaler_chart: 9.55.1, amazon_linux: "20260114", bottlerocket: 1.53.0}
  - {minor: 36, released: "20260422", karpenter: "1.13", amazon_linux: "20260610"}
  - {minor: 37, released: "20260826", karpenter: "1.15"}
sources:
  released: kubernetes.io/releases, and the release announcements there
  karpenter: hack/docs/compatibilitymatrix_gen of aws/karpenter-provider-aws; for 1.37, endoflife.date/karpenter
  autoscaler_chart: the history of image.tag in the chart of kubernetes/autoscaler
  amazon_linux: the changelog of awslabs/amazon-eks-ami
  bottlerocket: the changelog and the variant issues of bottlerocket-os/bottlerocket

# The first version of which something is true. The name says of what it is a version.
since:
  kubernetes-with-al2023: {version: "1.23", source: the changelog of awslabs/amazon-eks-ami}
  kubernetes-defaulting-to-al2023: {version: "1.30", source: 'EKS User Guide, "Upgrade from Amazon Linux 2 to Amazon Linux 2023"'}
  kubernetes-without-al2: {version: "1.33", source: 'EKS User Guide, "Kubernetes versions"'}
  kubernetes-where-bottlerocket-requires-tokens: {version: "1.33", source: the Bottlerocket entries of nodes/defaults.yaml}
  kubernetes-where-kops-requires-tokens: {version: "1.27", source: the kOps entries of nodes/defaults.yaml}
  kubernetes-with-resource-api: {version: "1.34", source: kubernetes/autoscaler issue 9244}
  build-of-al2023-standard: {version: "20240213", source: the changelog of awslabs/amazon-eks-ami}
  build-of-al2023-neuron: {version: "20240924", source: the changelog of awslabs/amazon-eks-ami}
  build-of-al2023-nvidia: {version: "20241024", source: the changelog of awslabs/amazon-eks-ami}
  provider-with-pod-identity: {version: "5.29", source: the changelog of hashicorp/terraform-provider-aws}
  provider-with-al2023: {version: "5.40", source: the changelog of hashicorp/terraform-provider-aws}
  vpc-cni-for-al2023: {version: 1.16.2, source: 'EKS User Guide, "Upgrade from Amazon Linux 2 to Amazon Linux 2023"'}
  balancer-chart-with-vpc-tags: {version: "1.12", source: the chart in aws/eks-charts}
  balancer-with-vpc-tags: {version: "2.9", source: kubernetes-sigs/aws-load-balancer-controller}
  karpenter-with-al2023: {version: "0.35", source: the EC2NodeClass definition of aws/karpenter-provider-aws}
  karpenter-without-v1alpha1: {version: "0.33", source: Karpenter's upgrade guide}
  karpenter-without-v1alpha5: {version: "0.33", source: Karpenter's upgrade guide}
  karpenter-without-v1beta1: {version: "1.1", source: Karpenter's upgrade guide}
  karpenter-that-panics: {version: 1.1.0, source: aws/karpenter-provider-aws issue 7629}
  karpenter-that-only-logs: {version: 1.1.2, source: aws/karpenter-provider-aws issue 7629}
  autoscaler-needing-resource-api: {version: "1.35", source: kubernetes/autoscaler issue 9244}
  autoscaler-listing-volumeattachments: {version: "1.33", source: the source of kubernetes/autoscaler}
  autoscaler-chart-allowing-volumeattachments: {version: 9.46.3, source: the chart in kubernetes/autoscaler}
  autoscaler-listing-resourceslices: {version: "1.35", source: the source of kubernetes/autoscaler}
  autoscaler-chart-allowing-resourceslices: {version: 9.54.0, source: the chart in kubernetes/autoscaler}
  autoscaler-chart-not-yet-known: {version: "9.60", source: the newest chart in kubernetes/autoscaler is 9.59.0}

most_lag: {minors: 3, source: 'Kubernetes, "Version Skew Policy", for kubelet and kube-proxy'}

# The flags and feature gates that kubelet lacks from a minor version on. The gates are not complete. `*` is any text.
kubelet_removals:
  - minor: 30 # some of these went earlier
    names: [--container-runtime, --network-plugin, --azure-container-registry-config, KubeletCredentialProviders, CSIMigrationAWS]
    source: &binaries a comparison of kubelet's binaries
  - minor: 31
    names: [--keep-terminated-pod-volumes, InTreePluginAWSUnregister, InTreePluginAzure*Unregister, InTreePluginGCEUnregister,
            InTreePluginOpenStackUnregister, InTreePluginvSphereUnregister]
    source: *binaries
  - {minor: 32, names: [DRAControlPlaneController], source: *binaries}
  - minor: 33
    names: [DisableCloudProviders, DisableKubeletCloudCredentialProviders, AppArmorFields, KubeProxyDrainingTerminatingNodes]
    source: *binaries
  - {minor: 34, names: [--cloud-config, --register-schedulable, DevicePluginCDIDevices, PodDisruptionConditions], source: *binaries}
  - minor: 35
    names: [--pod-infra-container-image, UserNamespacesPodSecurityStandards]
    source: kubernetes-sigs/kubespray issue 13125 and siderolabs/talos issue 13480
  - minor: 37
    names: [--containerd, --containerd-namespace, --enable-load-reader, --event-storage-*, --storage-driver-*]
    source: kubernetes/kubernetes pull request 139870
