# One add-on. `given` is the caller's map for it, and the other variables are what the module uses otherwise.

variable "create" { default = false }
variable "create_release" { default = true }
variable "given" { default = {} }
variable "name" { default = null }
variable "namespace" { default = "kube-system" }
variable "chart" { default = null }
variable "chart_version" { default = null }
variable "values" { default = [] }
variable "set" { default = {} }

variable "accounts" {
  description = "The name of each service account, by its place in the chart's values. Each gets the role."
  default     = {}
}

variable "may_have_role" { default = true }

locals {
  has_role = var.create && (var.may_have_role && length(var.accounts) > 0 && try(var.given.create_role, true))
}

resource "aws_iam_role" "this" {
  count = local.has_role ? 1 : 0
}

resource "helm_release" "this" {
  count = var.create && var.create_release ? 1 : 0

  name          = try(var.given.name, coalesce(var.name, var.chart))
  namespace     = try(var.given.namespace, var.namespace)
  chart         = try(var.given.chart, var.chart)
  version       = try(var.given.chart_version, var.chart_version)
  values        = try(var.given.values, var.values)
  set_sensitive = try(var.given.set_sensitive, [])

  set = concat(
    [for name, value in var.set : { name = name, value = value }],
    [for place, name in var.accounts : { name = "${place}.name", value = name }],
    try(var.given.set, []),
    [for place, name in var.accounts : { name = "${place}.annotations.eks\\.amazonaws\\.com/role-arn", value = aws_iam_role.this[0].arn } if local.has_role],
  )
}

output "name" { value = try(helm_release.this[0].name, null) }
output "namespace" { value = try(helm_release.this[0].namespace, null) }
output "iam_role_name" { value = try(aws_iam_role.this[0].name, null) }
output "iam_role_arn" { value = try(aws_iam_role.this[0].arn, null) }
