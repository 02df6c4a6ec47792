resource "aws_eks_addon" "ebs_csi" {
  cluster_name             = "store"
  addon_name               = "aws-ebs-csi-driver"
  addon_version            = "v1.33.0-eksbuild.1"
  service_account_role_arn = "arn:aws:iam::111122223333:role/store-ebs-csi"

  configuration_values = jsonencode({
    node = {
      tolerateAllTaints = false
      tolerations       = [{ key = "dedicated", operator = "Exists" }]
    }
  })
}
