variable "create_eks" { default = true }
variable "cluster_name" { default = "" }
variable "fargate_profiles" { default = {} }

resource "aws_eks_fargate_profile" "this" {
  for_each     = { for key, profile in var.fargate_profiles : key => profile if var.create_eks }
  cluster_name = var.cluster_name

  dynamic "selector" {
    for_each = each.value.selectors
    content {
      namespace = selector.value.namespace
      labels    = try(selector.value.labels, null)
    }
  }
}
