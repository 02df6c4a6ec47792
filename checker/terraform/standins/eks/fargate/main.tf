# terraform-aws-modules/eks//modules/fargate-profile

variable "name" { default = "" }
variable "cluster_name" { default = null }
variable "create" {
  default  = true
  nullable = false
}
variable "selectors" {
  default  = []
  nullable = false
}

resource "aws_eks_fargate_profile" "this" {
  count                = var.create ? 1 : 0
  cluster_name         = var.cluster_name
  fargate_profile_name = var.name

  dynamic "selector" {
    for_each = var.selectors
    content {
      namespace = selector.value.namespace
      labels    = try(selector.value.labels, null)
    }
  }
}
