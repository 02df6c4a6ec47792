version: 1
id: node-setting-dropped
title: A setting that you wrote never reaches the nodes
severity: warning
escalate:
  when: "@.severity.setting_dropped == 'error'"
  to: error
select: $['nodes','modules'][?(@.setting_dropped)]
explain: setting_dropped
affects: dropped_settings
message: "{summary.setting_dropped}"
fix: [nodeadm, edit]
description: |
  The nodes join and nothing reports an error, but a script does not run, or labels, taints, a pod limit or a disk size
  are missing. It is an error if a plan or `--base` shows that the setting worked before this change.

  ## Example

  ```hcl
  eks_managed_node_groups = {
    general = {
      ami_type                = "AL2023_x86_64_STANDARD"
      pre_bootstrap_user_data = "sysctl -w vm.max_map_count=262144"
    }
  }
  ```

  ## Remedy

  | Dropped | Instead |
  |---|---|
  | `pre_bootstrap_user_data`, `post_bootstrap_user_data` or `bootstrap_extra_args` on AL2023 | Parts in `cloudinit_pre_nodeadm` |
  | `cloudinit_pre_nodeadm` without an AL2023 `ami_type` | Set `ami_type`, even where EKS would pick AL2023 |
  | `cloudinit_post_nodeadm` without `enable_bootstrap_user_data` | Move the parts to `cloudinit_pre_nodeadm` |
  | Any of these when the group has no launch template | Let the module create one |
  | A key that a module's group or add-on does not have, such as `taint` | The right key, here `taints` |
  | A group's `cluster_version`, or a statement's `conditions`, from version 21 | `kubernetes_version`, `condition` |
  | An add-on's `resolve_conflicts` from version 20 | `resolve_conflicts_on_create` and `resolve_conflicts_on_update` |
  | An old name among a Terragrunt unit's `inputs`, such as `cluster_addons` on 21 | The new name |
  | `disk_size` beside the module's launch template | `block_device_mappings` |
  | `ami_release_version` from version 21 of the module | Add `use_latest_ami_release_version = false` |
  | A call or an edit of `bootstrap.sh`, or its variables, on AL2023 | The same settings in a NodeConfig |
  | A NodeConfig in a part of another type, or on AL2 | A part of type `application/node.eks.aws`, on AL2023 |
  | A key at the wrong level of a NodeConfig, such as `kubelet.maxPods` | `kubelet.config.maxPods` |
  | A disk size on Bottlerocket's `/dev/xvda` | `/dev/xvdb`, which holds images and pods |
  | `maxPods` or `registerWithTaints` in Karpenter's `userData` | `spec.kubelet`, and the NodePool's taints |

  An ignored key is not reported if your own code reads it, if it only repeats the default, or if it is clearly your
  own, such as `team`. Two cases are always errors: a policy statement that loses its `conditions`, and a cluster that
  loses its name.
