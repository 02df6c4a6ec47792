# What users meet when a rule's fault is applied, grouped by cause. Findings, `hopcheck explain` and
# docs/troubleshooting.md all read this file. The errors of a workload are in workloads/catalogue.yaml.
#
#   symptoms  By id, the words after "you would see". A check gets them with symptom_text(ID).
#             Put an exact error in double quotes, and `explain` finds it in a pasted line.
#   errors    More exact errors with the same cause. In both, … stands for any words.
#   vague     Errors that have many other causes. `explain` calls them, and very short quotations, only possible.
#   confirm   Commands that change nothing. Capitals mark what the user fills in.

- title: Pods cannot reach the metadata service
  rules: [imds-workload-breaks, imds-access-lost, imds-blocked-by-default, imds-overlay-hop, imds-drift]
  vague: [failed to list hosted zones, could not find region configuration]
  has_catalogue_symptoms: true
  symptoms:
    no-credentials: '"no EC2 IMDS role found"'
    metadata-timeout: requests to the metadata address that time out
  errors:
    - operation error ec2imds
    - Unable to locate credentials
    - NoCredentialProviders
    - EC2RoleRequestError
    - EC2MetadataError
    - Unable to load credentials from any of the providers
    - Unable to load AWS credentials from any provider
    - Unable to load region from any of the providers
    - Could not load credentials from any providers
    - Failed to load credentials from IMDS
    - "SdkClientException: Failed to connect to service endpoint"
    - NoCredentialsError
    - Missing credentials in config
    - unable to sign request without credentials set
    - Unable to get IAM security credentials from EC2
    - Error retrieving credentials from the instance profile
    - timeout on endpoint URL … 169.254.169.254
    - 169.254.169.254 … timeout
    - 169.254.169.254 … timed out
    - 169.254.169.254 … deadline exceeded
  cause: >-
    The pod asks IMDS for its credentials, region or VPC id, and its node requires a token at hop limit 1, so the reply
    never reaches the pod. That is the default for AL2023 without a launch template. The command confirms it if
    `HttpTokens` is `required` and `HttpPutResponseHopLimit` is 1, or 2 with an overlay network.
  confirm:
    - >-
      aws ec2 describe-instances --filters Name=private-dns-name,Values=NODE
      --query 'Reservations[].Instances[].[InstanceId,MetadataOptions]'
  remedy: >-
    Give the workload its own role and the values that it lacks, or raise the hop limit; `hopcheck fix` writes either.
    Until then, `aws ec2 modify-instance-metadata-options --instance-id INSTANCE --http-put-response-hop-limit 2` opens
    one node at once. All its pods can then use the node role, and the node that replaces it is closed again.

- title: A pod acts as its node, not as its own role
  rules: [workload-role-unbound]
  symptoms:
    role-unbound: calls that AWS denies to the node role, or no credentials at all where IMDS is closed
  errors:
    - assumed-role/…/i-… is not authorized to perform
  cause: >-
    A session that is named after an instance id is the node's. No role reached the pod: its service account has no
    annotation and no Pod Identity association, or the pod is older than they are. The first command then prints nothing.
  confirm:
    - kubectl get pod POD -n NAMESPACE -o yaml | grep -E 'AWS_ROLE_ARN|AWS_CONTAINER_CREDENTIALS_FULL_URI'
    - aws eks list-pod-identity-associations --cluster-name CLUSTER --namespace NAMESPACE

- title: No Pod Identity agent answers the pod
  rules: [pod-identity-agent-missing, workload-identity-unusable]
  symptoms:
    agent-timeout: timeouts on the agent's address when it loads credentials; the SDK never falls back to IMDS
    no-agent-credentials: no credentials from the Pod Identity agent
  errors:
    - timeout on endpoint URL … 169.254.170.23
    - 169.254.170.23 … timeout
    - 169.254.170.23 … timed out
    - 169.254.170.23 … deadline exceeded
    - 169.254.170.23 … connection refused
  cause: The pod has a Pod Identity association, but the agent does not run on its node. It never runs on Fargate.
  confirm:
    - kubectl get pods -n kube-system -o wide | grep eks-pod-identity-agent

- title: A workload is too old for Pod Identity
  rules: [workload-identity-unusable]
  errors:
    - 169.254.170.23 … only loopback hosts are allowed
    - Unsupported host 169.254.170.23
  cause: Its AWS SDK predates Pod Identity, and refuses the address of the agent.
  confirm:
    - kubectl get pod POD -n NAMESPACE -o jsonpath='{.spec.containers[*].image}'
  remedy: Upgrade the workload, or give it a role with IRSA.

- title: A role does not trust its workload
  rules: [workload-identity-unusable]
  symptoms:
    web-identity-denied: '"Not authorized to perform sts:AssumeRoleWithWebIdentity"'
    invalid-trust: '"Trust policy of the role provided is invalid"'
  cause: >-
    For IRSA, the trust policy must name the cluster's OIDC provider and this namespace and service account. For Pod
    Identity, it must allow `sts:AssumeRole` and `sts:TagSession` to `pods.eks.amazonaws.com`.
  confirm:
    - aws iam get-role --role-name ROLE --query Role.AssumeRolePolicyDocument

- title: An add-on's association names the wrong service account
  rules: [workload-identity-unusable]
  symptoms:
    association-refused: an apply that fails, because EKS refuses the association
  cause: An add-on accepts a Pod Identity association only for a service account that it creates.
  confirm:
    - aws eks describe-addon-configuration --addon-name ADDON --addon-version VERSION --query podIdentityConfiguration

- title: The nodes stay on an older launch template
  rules: [launch-template-stale-version]
  symptoms:
    stale-template: a successful apply that leaves every node as it was
  cause: The template has a new version, but the group names a fixed or default version that did not move.
  confirm:
    - aws eks describe-nodegroup --cluster-name CLUSTER --nodegroup-name GROUP --query nodegroup.launchTemplate
    - aws ec2 describe-launch-templates --launch-template-ids TEMPLATE --query 'LaunchTemplates[].LatestVersionNumber'

- title: New nodes never join the cluster
  rules: [node-cannot-join, node-role-not-admitted, imds-disabled, user-data-hazard]
  symptoms:
    group-fails-to-join: "NodeCreationFailure: Instances failed to join the kubernetes cluster"
    never-appear: instances that start and never appear as nodes
    never-become-nodes: instances that start and never become nodes
    behind-proxy: nodes that never join, if EC2 can be reached only through the proxy
  errors:
    - NodeCreationFailure
    - Instances failed to join
    - Node not registered with cluster
  cause: >-
    Most often the user data does not suit the image: AL2023 needs a NodeConfig, and has no bootstrap.sh. Otherwise the
    node role has no access entry, IMDS is turned off, or the subnet has no route to EKS. The node's own log tells
    which: give its error to `hopcheck explain`.
  confirm:
    - aws ec2 get-console-output --instance-id INSTANCE --latest --output text
    - &node-log "journalctl -u nodeadm-config -u nodeadm-run -u kubelet  # on the node"

- title: nodeadm finds no complete NodeConfig
  rules: [node-cannot-join]
  symptoms:
    no-config: '"no config in chain"'
    missing-field: '"… is missing in cluster configuration"'
    no-service-cidr: a plan that fails with "`cluster_service_cidr` is required"
  errors:
    - could not find NodeConfig within UserData
  cause: >-
    With an image of your own choice, EKS and Karpenter add no NodeConfig. The user data must hold one, with the
    cluster's `name`, `apiServerEndpoint`, `certificateAuthority` and `cidr`.
  confirm:
    - &user-data >-
      aws ec2 describe-instance-attribute --instance-id INSTANCE --attribute userData
      --query UserData.Value --output text | base64 -d

- title: The user data cannot be decoded
  rules: [node-cannot-join, launch-template-conflict]
  symptoms:
    undecodable: '"failed to decode node config"'
    malformed-header: '"malformed MIME header"'
    unclosed-archive: '"unexpected EOF"'
    no-boundary: '"multipart: NextPart: EOF"'
    eksctl-unmarshal: an error from eksctl on unmarshalling "overrideBootstrapCommand"
    karpenter-toml: no instances, since Karpenter cannot parse userData as TOML
    invalid-toml: user data that is refused as invalid TOML, so no node starts
  cause: >-
    One bad part spoils all of it. Look for a MIME archive that is indented or not closed, a NodeConfig without `kind`,
    or Bottlerocket settings that open a table twice.
  confirm: [*user-data]

- title: EKS refuses user data that is no MIME archive
  rules: [launch-template-conflict]
  errors:
    - User data was not in the MIME multipart format
  cause: EKS merges its own part into a managed group's user data, so a bare script must be wrapped in a MIME archive.
  confirm:
    - >-
      aws ec2 describe-launch-template-versions --launch-template-id TEMPLATE --versions '$Latest'
      --query 'LaunchTemplateVersions[].LaunchTemplateData.UserData' --output text | base64 -d

- title: kubelet refuses one of its settings
  rules: [node-cannot-join]
  symptoms:
    reserved-cpus: "\"can't use reservedSystemCPUs\""
    unknown-flag: a kubelet that exits with "unknown flag"
    unknown-gate: a kubelet that exits with "unrecognized feature gate"
    reserved-label: a kubelet that exits with "unknown 'kubernetes.io' or 'k8s.io' labels"
  errors:
    - failed to parse kubelet flag
  cause: >-
    The user data passes a flag or feature gate that this version has removed, a label such as
    `node-role.kubernetes.io`, or reserved CPUs beside nodeadm's reserved cgroups.
  confirm: [*node-log]

- title: The cluster does not admit the node role
  rules: [node-role-not-admitted, node-group-downtime]
  symptoms:
    unauthorized: instances that start and never appear as nodes, with "Unauthorized" in kubelet's log
    windows-unauthorized: Windows nodes whose kube-proxy is not authorized
    locked-out: self-managed nodes that turn NotReady
    entry-in-use: an apply that fails with ResourceInUseException
  errors:
    - Unable to register node with API server … Unauthorized
    - The specified access entry resource is already in use
  cause: >-
    A node role needs exactly one access entry, of type `EC2_LINUX` or `EC2_WINDOWS`, or a row in `aws-auth`. EKS
    removes that row when the last managed group with the role is deleted.
  confirm:
    - aws eks describe-access-entry --cluster-name CLUSTER --principal-arn ROLE_ARN
    - kubectl get configmap aws-auth -n kube-system -o yaml

- title: The node role lacks a policy that every node needs
  rules: [node-cannot-join]
  symptoms:
    role-lacks-policies: nodes that never appear, or that stay NotReady
  cause: Nodes need `AmazonEKSWorkerNodePolicy`, and the right to pull images from ECR.
  confirm:
    - aws iam list-attached-role-policies --role-name ROLE

- title: Nodes wait for a network plugin
  rules: [node-cannot-join, vpc-cni-too-old, user-data-hazard]
  symptoms:
    no-cni: 'nodes that stay NotReady with "cni plugin not initialized", then NodeCreationFailure: Unhealthy nodes'
    old-cni: a combination that AWS does not support
    second-init: on images before v20260128, a race with the CNI that can break the pods' network
  errors:
    - "NodeCreationFailure: Unhealthy nodes"
  cause: >-
    A node is not Ready until a CNI runs on it. The VPC CNI add-on may be waiting for the nodes, which
    `before_compute = true` prevents. AL2023 needs version 1.16.2 or later.
  confirm:
    - kubectl get daemonset aws-node -n kube-system -o wide

- title: The user data was written for Amazon Linux 2
  rules: [node-setting-dropped, user-data-hazard]
  symptoms:
    bootstrap-removed: >-
      "bootstrap.sh has been removed from AL2023-based EKS AMIs" in the logs of cloud-init; under `set -e` the script
      ends there
    removed-command: '"…: command not found", or under `set -e` a script that ends early'
    removed-file: a setting that has no effect, or under `set -e` a script that ends early
    settings-dropped: nodes that join without these settings, and no error
    setting-dropped: nodes that join without this setting, and no error
    input-not-for-al2023: The input `…` is not supported for Al2023
  errors:
    - bootstrap.sh … No such file or directory
  cause: >-
    If this is a node's start-up, AL2023 lacks what the script uses, such as bootstrap.sh, Docker or
    amazon-linux-extras. It takes its settings from a NodeConfig.
  confirm:
    - &cloud-init-log "cat /var/log/cloud-init-output.log  # on the node"

- title: A script in the user data fails
  rules: [user-data-hazard]
  symptoms:
    no-interpreter: '"Exec format error" in the logs of cloud-init'
    no-token: 401 Unauthorized from IMDS, and so an empty value in the script
  cause: If this is a node's start-up, a script lacks its `#!` line, or calls IMDS without a token.
  confirm: [*cloud-init-log]

- title: The user data hides the pause image
  rules: [user-data-hazard]
  symptoms:
    no-pause-image: 'pods that never start: failed to get sandbox image "localhost/kubernetes/pause"'
  errors:
    - failed to get sandbox image localhost/kubernetes/pause
  cause: AL2023 keeps the image in /var/lib/containerd, and a script empties that folder or mounts over it.
  confirm:
    - "ctr -n k8s.io images list | grep pause  # on the node"

- title: Pods get the wrong DNS address
  rules: [user-data-hazard]
  symptoms:
    wrong-dns: nodes that join, and pods that cannot resolve names, since the DNS address follows from cidr
  cause: The NodeConfig's `cidr` holds the range of the VPC. It must be the range of the cluster's services.
  confirm:
    - aws eks describe-cluster --name CLUSTER --query cluster.kubernetesNetworkConfig
    - *user-data

- title: A setting never reaches the nodes
  rules: [node-setting-dropped]
  symptoms:
    key-dropped: a clean plan that leaves this setting out
    conditions-dropped: a policy statement without its conditions, which grants more than you wrote
    name-dropped: a plan that fails, since the cluster has no name
    default-disk: nodes with the image's own disk size, which is 20 GiB on Amazon Linux
    wrong-volume: pods that are evicted for DiskPressure beside a large, empty disk
    follows-latest: nodes that are replaced whenever AWS publishes an image
  cause: >-
    The module ignores the key, in this version or beside another setting. On Bottlerocket, pods use the second volume,
    /dev/xvdb.
  confirm:
    - terraform show tfplan

- title: The module refuses an argument
  rules: [module-argument-refused]
  symptoms:
    unsupported-argument: '"Unsupported argument" from terraform validate or plan'
    invalid-value: '"Invalid value for input variable" from terraform plan'
  errors:
    - An argument named … is not expected here
  vague: [Invalid value for input variable]
  cause: >-
    The argument is not of this version of the module. Version 21 of the EKS module renames most `cluster_` inputs,
    and takes `taints` as a map.
  confirm:
    - terraform validate

- title: EKS refuses the node group
  rules: [launch-template-conflict, version-incompatible]
  symptoms:
    group-refused: a plan that succeeds, then an apply that fails when EKS is asked for the group
  errors:
    - must be specified within the launch template
  cause: >-
    A setting is on both the group and its launch template, or on the wrong one of them, or a new group's version is
    not the cluster's.
  confirm:
    - aws ec2 describe-launch-template-versions --launch-template-id TEMPLATE --versions '$Latest'
    - &cluster-version aws eks describe-cluster --name CLUSTER --query cluster.version

- title: The image does not suit the instance types
  rules: [ami-instance-mismatch]
  symptoms:
    wrong-instance-type: '"is not a valid instance type for requested amiType" from the apply'
    cannot-launch: an Auto Scaling group that cannot launch an instance
    no-instance-type: pods that stay Pending, since Karpenter finds no instance type
    no-accelerators: nodes that join and offer no accelerators, and pods that stay Pending
  vague: [Insufficient nvidia.com/gpu, Insufficient aws.amazon.com/neuron]
  cause: The image is of another architecture, or lacks the accelerator's driver. A group without `ami_type` is x86.
  confirm:
    - aws ec2 describe-instance-types --instance-types TYPE --query 'InstanceTypes[].[ProcessorInfo,GpuInfo]'

- title: The image is not for this version of Kubernetes
  rules: [node-cannot-join, version-incompatible, al2-end-of-life]
  symptoms:
    refused-release: Requested release version … is not valid for kubernetes version
    no-ami-for-alias: '"failed to discover any AMIs for alias" in the logs of Karpenter, and no new nodes'
  errors:
    - is not valid for kubernetes version
    - AMI Type … is only supported for kubernetes versions
  cause: >-
    The cluster's version moved, and `release_version` or Karpenter's alias did not. Amazon Linux 2 has no image after
    Kubernetes 1.32.
  confirm:
    - aws ssm get-parameters-by-path --path /aws/service/eks/optimized-ami/VERSION --recursive --query 'Parameters[].Name'

- title: The cluster's version is too far from another
  rules: [version-incompatible]
  symptoms:
    update-refused: a plan that succeeds, then an update of the cluster that EKS refuses
    node-skew: nodes that Kubernetes does not support beside this control plane
  errors:
    - Unsupported Kubernetes minor version update
  cause: >-
    EKS raises a cluster by one minor version at a time. Nodes may be at most three versions behind it, and never ahead.
  confirm: [*cluster-version, kubectl get nodes]

- title: An add-on's version is not for this cluster
  rules: [version-incompatible]
  symptoms:
    addon-refused: '"Addon version specified is not supported" from the apply'
  cause: EKS offers each version of an add-on only for some versions of Kubernetes.
  confirm:
    - aws eks describe-addon-versions --addon-name ADDON --kubernetes-version VERSION

- title: Cluster Autoscaler does not fit the cluster
  rules: [version-incompatible]
  symptoms:
    never-scales: a pod that stays Ready and never scales the cluster
  errors:
    - cluster-autoscaler … cannot list resource
  cause: >-
    Its image is for another version of Kubernetes, or newer than its chart. It waits for a kind of object that the
    cluster does not serve, or that it may not list.
  confirm:
    - kubectl logs -n kube-system deployment/AUTOSCALER | grep -i 'failed to list'

- title: Karpenter does not fit the cluster or its manifests
  rules: [version-incompatible, node-cannot-join]
  symptoms:
    karpenter-panics: a controller that panics as it starts
    karpenter-too-old: '"not compatible" in its logs'
    kind-not-served: '"no matches for kind" when they are applied, and no new nodes'
    old-fields: an object that the API server refuses, or stores without the setting
    class-refused: an EC2NodeClass that the API server does not admit
  errors:
    - karpenter version is not compatible with K8s version
    - no matches for kind … in version karpenter
  vague: [no matches for kind]
  cause: >-
    If this is about Karpenter, its release is too old for the cluster, or does not serve the manifests: 1.1 and later
    serve only `v1`, which renames and moves some fields. A class is also refused if its alias is of another family
    than `amiFamily`.
  confirm:
    - kubectl get deployments -A -l app.kubernetes.io/name=karpenter -o wide
    - kubectl api-versions | grep karpenter

- title: Karpenter may not pass the node role
  rules: [node-cannot-join]
  symptoms:
    pass-role: no instances, and an iam:PassRole denial in Karpenter's log
  errors:
    - "not authorized to perform: iam:PassRole"
  cause: If this is Karpenter's log, the class names a role that its policy does not cover, such as its own.
  confirm:
    - kubectl get ec2nodeclasses -o custom-columns=NAME:.metadata.name,ROLE:.spec.role

- title: Karpenter's nodes register without its taint
  rules: [user-data-hazard]
  symptoms:
    no-startup-taint: pods that are scheduled before Karpenter has put the pool's labels and taints on the node
  cause: "With `amiFamily: Custom`, the user data must register the taint `karpenter.sh/unregistered:NoExecute`."
  confirm: [*user-data]

- title: A node's limit on pods does not fit its addresses
  rules: [karpenter-max-pods]
  symptoms:
    no-address: pods stuck in ContainerCreating with "failed to assign an IP address to container"
    too-many-pods: pods that wait with "Too many pods" beside half-empty nodes
  cause: >-
    `maxPods` is above what the instance type has addresses for, or it is unset and so ignores prefix delegation. A full
    subnet also leaves pods without addresses.
  confirm:
    - kubectl get nodes -o custom-columns=NAME:.metadata.name,PODS:.status.allocatable.pods
    - aws ec2 describe-subnets --subnet-ids SUBNET --query 'Subnets[].AvailableIpAddressCount'

- title: Volumes stay attached to a drained node
  rules: [karpenter-drain-toleration]
  symptoms:
    volumes-stay: volumes that stay attached to a drained node, and pods that wait minutes for them
  errors:
    - Multi-Attach error for volume
  cause: The storage agent does not tolerate Karpenter's disruption taint, so it is evicted before it can unmount them.
  confirm:
    - kubectl get daemonset DAEMONSET -n kube-system -o jsonpath='{.spec.template.spec.tolerations}'

- title: A group is destroyed before its successor exists
  rules: [node-group-downtime]
  symptoms:
    pending-between: pods that are Pending from the drain of the old group until the nodes of the new one are ready
    pending-for-good: pods that stay Pending, CoreDNS among them
  errors:
    - no nodes available to schedule pods
  cause: The change replaces or removes a group, and no other nodes can take its pods.
  confirm:
    - aws eks list-nodegroups --cluster-name CLUSTER
    - kubectl get nodes
