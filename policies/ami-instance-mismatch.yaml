version: 1
id: ami-instance-mismatch
title: The image does not suit the instance types
severity: error
escalate:
  when: "@.severity.image_mismatch == 'warning'"
  to: warning
select: $.nodes[?(@.image_mismatch)]
explain: image_mismatch
message: "{summary.image_mismatch}"
fix: [edit]
description: |
  An image is built for one architecture. A Graviton type on an x86 image, or the reverse, is an error: EKS
  refuses the group, and Auto Scaling cannot launch it. A group without `ami_type` gets an x86 image. A Karpenter alias suits every
  type. A class that names its own images is reported if a pool allows no instance type of their architecture.

  A new managed group without `instance_types` gets `t3.medium`, which is x86. On an ARM image that is an error if a plan
  or `--base` shows that the group is new, or replaces an x86 one.

  GPU and Neuron instances join on a standard image, but offer no accelerator. That is a warning. There is no warning if
  your files install the GPU operator, or the user data mentions the driver. The device plugin alone brings no driver.

  ## Example

  ```hcl
  resource "aws_eks_node_group" "general" {
    instance_types = ["t4g.large"] # Graviton, and no ami_type
  }
  ```

  ## Remedy

  | Instances | `ami_type` |
  |---|---|
  | Graviton, such as `m7g` | `AL2023_ARM_64_STANDARD` |
  | NVIDIA, such as `g5` or `p5` | `AL2023_x86_64_NVIDIA` |
  | `inf` or `trn` | `AL2023_x86_64_NEURON` |

  `hopcheck fix` sets it on a managed group. Changing it replaces a running group, so the warning's patch needs
  `--strategy edit`. Split a group that mixes architectures in two.
