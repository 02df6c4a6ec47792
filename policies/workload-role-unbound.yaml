version: 1
id: workload-role-unbound
title: A role was made for a workload, and never reaches it
severity: warning
select: $.workloads[?(@.role_unbound)]
explain: role_unbound
message: "a role was made for {title}, but nothing binds it, so its pods fall back to the node role"
description: |
  EKS gives a pod a role only when an association or an annotation names exactly the pod's namespace and service account.
  Otherwise nothing reports an error. On open nodes the pod uses the node role, and on closed nodes it has no credentials.

  | In your files | Remedy |
  |---|---|
  | A role trusts the service account, which has no `eks.amazonaws.com/role-arn` annotation | Add the annotation |
  | An association or a trust policy names another namespace, or another spelling of the account | Write both as the pod has them |
  | A role for Pod Identity has the workload's name or policy, and no association | Add an `aws_eks_pod_identity_association` |

  The first case is certain, and the other two are `likely`. A role for a workload that is not in the checked files is
  never reported. If the association is made elsewhere, check that root too, or pass a [snapshot](../observe.md).

  ## Example

  Version 20 of the `karpenter` submodule makes the controller's role, and binds it only when asked:

  ```diff
   module "karpenter" {
     source  = "terraform-aws-modules/eks/aws//modules/karpenter"
     version = "~> 20.0"
  +  create_pod_identity_association = true
   }
  ```

  ## Remedy

  Bind the role, and then restart the pods. A running pod never gains a role.
