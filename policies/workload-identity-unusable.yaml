version: 1
id: workload-identity-unusable
title: A workload has a role that it cannot use
severity: warning
escalate:
  when: "@.identity_fails"
  to: error
select: $.workloads[?(@.identity_unusable)]
explain: identity_unusable
message: "{title} has a role that it cannot use"
description: |
  The role is bound to the workload, but gives it no credentials. Most SDKs then fail, and do not fall back to the node
  role at any hop limit. Other rules treat the workload as having no role.

  | Cause | Remedy |
  |---|---|
  | Pod Identity on Fargate or Windows | Use IRSA |
  | Pod Identity on a release whose AWS SDK predates it | Upgrade to [a release that supports it](../roles.md#releases-that-can-use-pod-identity), or use IRSA |
  | An associated role does not trust `pods.eks.amazonaws.com` | Allow that service `sts:AssumeRole` and `sts:TagSession` |
  | An IRSA role does not allow `sts:AssumeRoleWithWebIdentity` | Trust the cluster's OIDC provider |
  | Its `sub` is for another service account | Write `system:serviceaccount:NAMESPACE:NAME` as the pod has them |
  | Its condition has `*` under `StringEquals` | Use `StringLike` |
  | Its condition's key holds the provider's ARN, or the account is under `aud` | Write the key as `ISSUER:sub`, without `https://` |
  | An add-on's association names a service account that the add-on lacks | Name the add-on's own account |
  | The node role lacks `eks-auth:AssumeRoleForPodIdentity` (a warning) | Attach `AmazonEKSWorkerNodePolicy` |

  The finding is an error when the apply would fail, or the workload has no other credentials. Otherwise it is a
  warning, as for a leftover IRSA annotation beside an association that works.

  A trust policy is reported only if its role is in the checked files, and no statement in it could admit the pod. If
  the role is matched to the workload only by its name, the finding is `likely`.

  ## Remedy

  Version 21 of the `karpenter` submodule trusts only Pod Identity. For a controller on Fargate, restore IRSA:

  ```hcl
  module "karpenter" {
    create_pod_identity_association         = false
    iam_role_source_assume_policy_documents = [data.aws_iam_policy_document.irsa.json]
  }
  ```
