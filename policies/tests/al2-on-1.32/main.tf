resource "aws_eks_cluster" "main" {
  name    = "prod"
  version = "1.32"
}

resource "aws_eks_node_group" "general" {
  cluster_name = aws_eks_cluster.main.name
  ami_type     = "AL2_x86_64"
}
