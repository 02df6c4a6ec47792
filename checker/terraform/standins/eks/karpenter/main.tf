# terraform-aws-modules/eks//modules/karpenter from 20: roles only. The node classes are the caller's.

variable "create" { default = true }
variable "cluster_name" { default = "" }
variable "create_iam_role" { default = true }
variable "enable_pod_identity" { default = true }
variable "create_pod_identity_association" { default = null }
variable "namespace" { default = "kube-system" }
variable "service_account" { default = "karpenter" }
variable "create_node_iam_role" { default = true }
variable "node_iam_role_arn" { default = null }
variable "node_iam_role_name" { default = null }
variable "node_iam_role_use_name_prefix" { default = true }
variable "node_iam_role_additional_policies" { default = {} }
variable "create_instance_profile" { default = false }

locals {
  associate = standin.since["20.10.0"] && var.enable_pod_identity && coalesce(var.create_pod_identity_association, standin.since["21.0.0"])
  own_role  = var.create && var.create_node_iam_role
  role_name = var.node_iam_role_use_name_prefix ? null : coalesce(var.node_iam_role_name, "Karpenter-${var.cluster_name}")
}

resource "aws_iam_role" "controller" {
  count = var.create && var.create_iam_role ? 1 : 0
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
}

resource "aws_iam_role_policy_attachment" "node_additional" {
  for_each   = { for key, arn in var.node_iam_role_additional_policies : key => arn if local.own_role }
  role       = aws_iam_role.node[0].name
  policy_arn = each.value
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
