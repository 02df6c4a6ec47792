data "aws_launch_template" "d" {
  name       = "elsewhere"
  depends_on = [aws_eks_cluster.main]
}

resource "aws_eks_node_group" "general" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "general"
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"

  launch_template {
    id      = data.aws_launch_template.d.id
    version = data.aws_launch_template.d.latest_version
  }

  scaling_config {
    min_size     = 1
    max_size     = 3
    desired_size = 2
  }
}

resource "aws_eks_addon" "ebs_csi" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "aws-ebs-csi-driver"
}
