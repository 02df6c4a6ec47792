resource "aws_eks_addon" "vpc_cni" {
  cluster_name = "store"
  addon_name   = "vpc-cni"

  configuration_values = jsonencode({
    env = { ENABLE_PREFIX_DELEGATION = "true" }
  })
}
