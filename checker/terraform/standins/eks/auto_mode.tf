variable "create_node_iam_role" { default = true }
variable "node_iam_role_name" { default = null }
variable "node_iam_role_use_name_prefix" { default = true }
variable "node_iam_role_additional_policies" { default = {} }

resource "aws_iam_role" "eks_auto" {
  count = try(local.compute.enabled == true, false) && var.create && var.create_node_iam_role ? 1 : 0
  name  = var.node_iam_role_use_name_prefix ? null : coalesce(var.node_iam_role_name, "${aws_eks_cluster.this[0].name}-eks-auto")
}

resource "aws_iam_role_policy_attachment" "eks_auto_additional" {
  for_each   = { for key, arn in var.node_iam_role_additional_policies : key => arn if length(aws_iam_role.eks_auto) > 0 }
  role       = aws_iam_role.eks_auto[0].name
  policy_arn = each.value
}

output "node_iam_role_name" { value = try(aws_iam_role.eks_auto[0].name, null) }
output "node_iam_role_arn" { value = try(aws_iam_role.eks_auto[0].arn, null) }
