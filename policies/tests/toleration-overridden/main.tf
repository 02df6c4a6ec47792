resource "aws_eks_cluster" "main" {
  name    = "prod"
  version = "1.32"
}

resource "helm_release" "ebs_csi" {
  name      = "aws-ebs-csi-driver"
  chart     = "aws-ebs-csi-driver"
  version   = "2.30.0"
  namespace = "kube-system"
  values    = [yamlencode({ node = { tolerateAllTaints = false } })]
}
