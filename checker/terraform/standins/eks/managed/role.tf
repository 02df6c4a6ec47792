variable "iam_role_arn" { default = null }
variable "iam_role_name" { default = null }
variable "create_iam_role" {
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
  own_role = var.create && var.create_iam_role
}

resource "aws_iam_role" "this" {
  count = local.own_role ? 1 : 0
  name  = var.iam_role_use_name_prefix ? null : coalesce(var.iam_role_name, "${var.name}-eks-node-group")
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
    Statement = [for statement in var.iam_role_policy_statements : {
      Effect = try(coalesce(statement.effect), "Allow")
      Action = try(statement.actions, null)
    }]
  })
}

output "iam_role_name" { value = try(aws_iam_role.this[0].name, null) }
output "iam_role_arn" { value = try(aws_iam_role.this[0].arn, var.iam_role_arn) }
