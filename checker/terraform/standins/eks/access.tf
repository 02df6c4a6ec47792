# Who may join: access entries from 20, and aws-auth before that. Rows hold only what admits nodes.

variable "access_entries" { default = {} }
variable "create_aws_auth_configmap" { default = false }
variable "manage_aws_auth_configmap" { default = false }
variable "aws_auth_roles" { default = [] }
variable "aws_auth_node_iam_role_arns_non_windows" { default = [] }
variable "aws_auth_node_iam_role_arns_windows" { default = [] }

resource "aws_eks_access_entry" "this" {
  for_each = { for key, entry in var.access_entries : key => entry if var.create }

  cluster_name      = aws_eks_cluster.this[0].name
  principal_arn     = each.value.principal_arn
  type              = try(each.value.type, "STANDARD")
  kubernetes_groups = try(each.value.kubernetes_groups, null)
  user_name         = try(each.value.user_name, null)
}

resource "aws_eks_access_policy_association" "this" {
  for_each = merge([for key, entry in var.access_entries : {
    for name, _ in try(entry.policy_associations, {}) : "${key}_${name}" => entry if var.create
  }]...)

  cluster_name  = aws_eks_cluster.this[0].name
  principal_arn = each.value.principal_arn
}

locals {
  node_role_arns = concat(
    [for group in module.self_managed_node_group : group.iam_role_arn],
    var.aws_auth_node_iam_role_arns_non_windows,
    var.aws_auth_node_iam_role_arns_windows,
  )
}

resource "kubernetes_config_map_v1_data" "aws_auth" {
  count = var.create && (var.manage_aws_auth_configmap || var.create_aws_auth_configmap) ? 1 : 0

  metadata {
    name = "aws-auth"
  }

  data = {
    mapRoles = yamlencode(concat([for arn in local.node_role_arns : { rolearn = arn, groups = ["system:nodes"] }], var.aws_auth_roles))
  }
}
