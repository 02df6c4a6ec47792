# terraform-aws-modules/eks//modules/karpenter from 20: roles only. The node classes are the caller's.

variable "create" { default = true }
variable "cluster_name" { default = "" }
variable "create_iam_role" { default = true }
variable "enable_pod_identity" { default = true }
variable "enable_irsa" { default = false }
variable "irsa_oidc_provider_arn" { default = "" }
variable "irsa_namespace_service_accounts" { default = ["karpenter:karpenter"] }
variable "irsa_assume_role_condition_test" { default = "StringEquals" }
variable "iam_role_source_assume_policy_documents" { default = [] }
variable "iam_role_override_assume_policy_documents" { default = [] }
variable "create_pod_identity_association" { default = null }
variable "namespace" { default = "kube-system" }
variable "service_account" { default = "karpenter" }
variable "create_node_iam_role" { default = true }
variable "node_iam_role_arn" { default = null }
variable "node_iam_role_name" { default = null }
variable "node_iam_role_path" { default = "/" }
variable "node_iam_role_permissions_boundary" { default = null }
variable "node_iam_role_use_name_prefix" { default = true }
variable "node_iam_role_additional_policies" { default = {} }
variable "create_instance_profile" { default = false }
variable "create_access_entry" { default = true }
variable "access_entry_type" { default = "EC2_LINUX" }

locals {
  associate = standin.since["20.10.0"] && var.enable_pod_identity && coalesce(var.create_pod_identity_association, standin.since["21.0.0"])
  own_role  = var.create && var.create_node_iam_role
  role_name = var.node_iam_role_use_name_prefix ? null : coalesce(var.node_iam_role_name, "Karpenter-${var.cluster_name}")
}

data "aws_iam_policy_document" "controller_assume_role" {
  count = var.create && var.create_iam_role ? 1 : 0

  source_policy_documents   = var.iam_role_source_assume_policy_documents
  override_policy_documents = var.iam_role_override_assume_policy_documents

  dynamic "statement" {
    for_each = var.enable_pod_identity ? [1] : []
    content {
      actions = ["sts:AssumeRole", "sts:TagSession"]
      principals {
        type        = "Service"
        identifiers = ["pods.eks.amazonaws.com"]
      }
    }
  }

  dynamic "statement" {
    for_each = var.enable_irsa && !standin.since["21.0.0"] ? [1] : []
    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]
      principals {
        type        = "Federated"
        identifiers = [var.irsa_oidc_provider_arn]
      }
      condition {
        test     = var.irsa_assume_role_condition_test
        variable = "${replace(var.irsa_oidc_provider_arn, "/^(.*provider/)/", "")}:sub"
        values   = [for account in var.irsa_namespace_service_accounts : "system:serviceaccount:${account}"]
      }
    }
  }
}

resource "aws_iam_role" "controller" {
  count              = var.create && var.create_iam_role ? 1 : 0
  assume_role_policy = data.aws_iam_policy_document.controller_assume_role[0].json
}

resource "aws_eks_pod_identity_association" "karpenter" {
  count           = var.create && var.create_iam_role && local.associate ? 1 : 0
  cluster_name    = var.cluster_name
  namespace       = var.namespace
  service_account = var.service_account
  role_arn        = aws_iam_role.controller[0].arn
}

resource "aws_iam_role" "node" {
  count = local.own_role ? 1 : 0
  name  = local.role_name
  path  = var.node_iam_role_path

  permissions_boundary = var.node_iam_role_permissions_boundary
}

resource "aws_iam_role_policy_attachment" "node_additional" {
  for_each   = { for key, arn in var.node_iam_role_additional_policies : key => arn if local.own_role }
  role       = aws_iam_role.node[0].name
  policy_arn = each.value
}

resource "aws_eks_access_entry" "node" {
  count = var.create && var.create_access_entry ? 1 : 0

  cluster_name  = var.cluster_name
  principal_arn = var.create_node_iam_role ? aws_iam_role.node[0].arn : var.node_iam_role_arn
  type          = var.access_entry_type
}

resource "aws_iam_instance_profile" "this" {
  count = var.create && var.create_instance_profile ? 1 : 0
  name  = local.role_name
  role  = var.create_node_iam_role ? aws_iam_role.node[0].name : basename(var.node_iam_role_arn)
}

output "iam_role_name" { value = try(aws_iam_role.controller[0].name, null) }
output "iam_role_arn" { value = try(aws_iam_role.controller[0].arn, null) }
output "node_iam_role_name" { value = try(aws_iam_role.node[0].name, null) }
output "node_iam_role_arn" { value = try(aws_iam_role.node[0].arn, var.node_iam_role_arn) }
output "instance_profile_name" { value = try(aws_iam_instance_profile.this[0].name, null) }
output "instance_profile_id" { value = try(aws_iam_instance_profile.this[0].id, null) }
output "instance_profile_arn" { value = try(aws_iam_instance_profile.this[0].arn, null) }
output "namespace" { value = var.namespace }
output "service_account" { value = var.service_account }
