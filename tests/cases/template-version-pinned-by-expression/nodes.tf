resource "aws_launch_template" "a" {
  name = "shop-a"

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 2
  }
}

resource "aws_eks_node_group" "v" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "v"
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"
  lifecycle {
    ignore_changes = [launch_template[0].version]
  }

  launch_template {
    id      = aws_launch_template.a.id
    version = aws_launch_template.a.latest_version
  }

  scaling_config {
    min_size     = 1
    max_size     = 3
    desired_size = 2
  }
}

variable "v" {
  default = "1"
}

variable "follow" {
  default = false
}

resource "aws_eks_node_group" "cond" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "cond"
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"

  launch_template {
    id      = aws_launch_template.a.id
    version = var.follow ? aws_launch_template.a.latest_version : var.v 
  }

  scaling_config {
    min_size     = 1
    max_size     = 3
    desired_size = 2
  }
}

resource "aws_eks_node_group" "coal" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "coal"
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"

  launch_template {
    id      = aws_launch_template.a.id
    version = coalesce(var.v, aws_launch_template.a.latest_version)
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
