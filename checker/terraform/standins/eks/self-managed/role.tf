variable "iam_instance_profile_arn" { default = null }
variable "iam_role_arn" { default = null }
variable "iam_role_attach_cni_policy" { default = null }
variable "iam_role_name" { default = null }
variable "iam_role_path" { default = null }
variable "iam_role_permissions_boundary" { default = null }
variable "create_iam_instance_profile" {
  default  = true
  nullable = false
}
variable "create_access_entry" {
  default  = true
  nullable = false
}
variable "iam_role_use_name_prefix" {
  default  = true
  nullable = false
}
variable "iam_role_additional_policies" {
  default  = {}
  nullable = false
}
variable "create_iam_role_policy" {
  default  = true
  nullable = false
}
variable "iam_role_policy_statements" {
  default  = []
  nullable = false
}

locals {
  conditions = standin.since["21.0.0"] ? "condition" : "conditions"
  own_role   = var.create && var.create_iam_instance_profile
}

resource "aws_iam_role" "this" {
  count = local.own_role ? 1 : 0
  name  = var.iam_role_use_name_prefix ? null : coalesce(var.iam_role_name, "${var.name}-node-group")
  path  = var.iam_role_path

  permissions_boundary = var.iam_role_permissions_boundary
}

# Version 18 takes a list of policies, and later versions a map.
resource "aws_iam_role_policy_attachment" "this" {
  for_each   = { for arn in var.iam_role_additional_policies : arn => arn if local.own_role && !standin.since["19.0.0"] }
  role       = aws_iam_role.this[0].name
  policy_arn = each.value
}

resource "aws_iam_role_policy_attachment" "additional" {
  for_each   = { for key, arn in var.iam_role_additional_policies : key => arn if local.own_role && standin.since["19.0.0"] }
  role       = aws_iam_role.this[0].name
  policy_arn = each.value
}

resource "aws_iam_role_policy" "this" {
  count = length(var.iam_role_policy_statements) > 0 && local.own_role && var.create_iam_role_policy ? 1 : 0
  role  = aws_iam_role.this[0].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [for statement in var.iam_role_policy_statements : {
      Effect      = try(coalesce(statement.effect), "Allow")
      Action      = try(statement.actions, null)
      NotAction   = try(statement.not_actions, null)
      Resource    = try(statement.resources, null)
      NotResource = try(statement.not_resources, null)
      Condition = length(try(coalesce(statement[local.conditions]), [])) == 0 ? null : {
        for test in distinct(statement[local.conditions][*].test) : test => {
          for variable, values in { for one in statement[local.conditions] : one.variable => one.values... if one.test == test } :
          variable => flatten(values)
        }
      }
    }]
  })
}

resource "aws_iam_instance_profile" "this" {
  count = local.own_role ? 1 : 0
  role  = aws_iam_role.this[0].name
}

resource "aws_eks_access_entry" "this" {
  count = var.create && var.create_access_entry && standin.since["20.0.0"] ? 1 : 0

  cluster_name  = var.cluster_name
  principal_arn = var.create_iam_instance_profile ? aws_iam_role.this[0].arn : var.iam_role_arn
  type          = var.platform == "windows" || (standin.since["20.9.0"] && startswith(local.ami_type, "WINDOWS_")) ? "EC2_WINDOWS" : "EC2_LINUX"
}

output "iam_role_name" { value = try(aws_iam_role.this[0].name, null) }
output "iam_role_arn" { value = try(aws_iam_role.this[0].arn, null) }
output "iam_instance_profile_id" { value = try(aws_iam_instance_profile.this[0].id, null) }
output "iam_instance_profile_arn" { value = try(aws_iam_instance_profile.this[0].arn, var.iam_instance_profile_arn) }
