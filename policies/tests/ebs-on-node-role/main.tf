resource "aws_eks_cluster" "main" {
  name    = "prod"
  version = "1.32"
}

resource "aws_eks_node_group" "general" {
  cluster_name = aws_eks_cluster.main.name
  ami_type     = "AL2023_x86_64_STANDARD"
}

resource "aws_eks_addon" "ebs_csi" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "aws-ebs-csi-driver"
}
