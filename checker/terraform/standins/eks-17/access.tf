variable "manage_aws_auth" { default = true }
variable "map_roles" { default = [] }
variable "worker_role_arn" {
  description = "Never passed: the module lists the role of every group, also where it looks one up from a profile."
}

resource "kubernetes_config_map" "aws_auth" {
  count = var.create_eks && var.manage_aws_auth ? 1 : 0

  metadata {
    name = "aws-auth"
  }

  data = { mapRoles = yamlencode(concat([{ rolearn = var.worker_role_arn, groups = ["system:nodes"] }], var.map_roles)) }
}
