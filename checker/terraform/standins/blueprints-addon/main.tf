# aws-ia/eks-blueprints-addon: one Helm release, and an IRSA role if asked for.

variable "create" { default = true }
variable "create_release" { default = true }
variable "create_role" { default = false }
variable "name" { default = "" }
variable "namespace" { default = null }
variable "chart" { default = "" }
variable "chart_version" { default = null }
variable "repository" { default = null }
variable "values" { default = null }
variable "set" { default = [] }
variable "set_sensitive" { default = [] }
variable "set_irsa_names" { default = [] }

resource "aws_iam_role" "this" {
  count = var.create && var.create_role ? 1 : 0
}

resource "helm_release" "this" {
  count = var.create && var.create_release ? 1 : 0

  name          = coalesce(var.name, var.chart)
  namespace     = coalesce(var.namespace, "default")
  chart         = var.chart
  version       = var.chart_version
  repository    = var.repository
  values        = var.values
  set           = concat(var.set, [for name in var.set_irsa_names : { name = name, value = aws_iam_role.this[0].arn } if var.create_role])
  set_sensitive = var.set_sensitive
}

output "name" { value = try(helm_release.this[0].name, null) }
output "namespace" { value = try(helm_release.this[0].namespace, null) }
output "iam_role_name" { value = try(aws_iam_role.this[0].name, null) }
output "iam_role_arn" { value = try(aws_iam_role.this[0].arn, null) }
