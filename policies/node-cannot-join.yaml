version: 1
id: node-cannot-join
title: These nodes would never join the cluster
severity: error
escalate:
  when: "@.severity.cannot_join == 'warning'"
  to: warning
select: $.nodes[?(@.cannot_join)]
explain: cannot_join
message: "{summary.cannot_join}"
fix: [nodeadm, edit]
description: |
  AL2023 replaces `bootstrap.sh` with nodeadm, which joins a node from a NodeConfig in its user data. EKS adds one to a
  managed group, and Karpenter to its nodes, unless you choose the image with `image_id` or `amiFamily: Custom`. Then
  the user data must hold all of it. The plan succeeds either way.

  The rule also finds other causes, which the table below lists. It has these limits:

  - **User data** is judged only on AWS's EKS images, named by an AMI type, an SSM path or an AMI filter. There is no
    error for a literal AMI id, a private image, a line with an unknown value, or a script that mentions nodeadm or runs a download.
  - **A CNI that is installed after the nodes** matters only on a new cluster. It is an error if a plan or `--base`
    shows that the cluster is new. Without either, it is a warning, unless a snapshot shows the cluster.
  - **A node role** is judged only if a checked root makes it and all its policies can be read. If you wrote one of
    those policies yourself, a missing right is only a warning. A role with none of the three node policies is taken to
    get them elsewhere, unless the change detaches them or it is the control plane's role. In eksctl's
    `attachPolicyARNs`, only `AmazonEKSWorkerNodePolicy` is looked for, and a list with none of the three is a warning.

  ## Example

  ```hcl
  resource "aws_launch_template" "nodes" {
    image_id  = data.aws_ssm_parameter.al2023.insecure_value
    user_data = base64encode("#!/bin/bash\n/etc/eks/bootstrap.sh shop")
  }
  ```

  ## Remedy

  | Cause | Instead |
  |---|---|
  | No NodeConfig, or a call of `bootstrap.sh` in its place | Add a MIME part of type `application/node.eks.aws` |
  | `spec.cluster` lacks `name`, `apiServerEndpoint`, `certificateAuthority` or `cidr` | Add it; nodeadm discovers nothing |
  | A NodeConfig or the MIME archive cannot be decoded | Correct it; one bad part spoils the good ones |
  | The user data is of another family than the image | Set the module's `ami_type`, or Karpenter's `amiFamily` |
  | A module is given `ami_id` and does not bootstrap it | Set `enable_bootstrap_user_data = true` |
  | Karpenter's `userData` parses as a YAML mapping and is no NodeConfig | Wrap it in a MIME archive |
  | `--reserved-cpus` or `reservedSystemCPUs` | Blank `systemReservedCgroup` and `kubeReservedCgroup` |
  | A script runs `nodeadm` without `init` | `nodeadm init --config-source file://PATH` |
  | kubelet gets a label under `kubernetes.io` or `k8s.io`, such as `node-role.kubernetes.io/worker` | A prefix of your own, or `node.kubernetes.io` |
  | kubelet gets a flag or a feature gate that its version removed | Delete it |
  | A new cluster installs the VPC CNI only after its nodes | `before_compute = true`, or no `depends_on` on the group |
  | The node role lacks `AmazonEKSWorkerNodePolicy`, a policy to pull from ECR, or `AmazonEKS_CNI_Policy` | Attach it; the CNI may have a role of its own instead |
  | A node class has the Karpenter submodule's `iam_role_name` | `node_iam_role_name` |
  | A `release_version` of another Kubernetes version, or an alias at odds with `amiFamily` | Make them agree |
