variable "hop" {
  type    = number
  default = 1
}

variable "name" {}
variable "cluster" {}
variable "role" {}
variable "subnets" {}

resource "aws_launch_template" "t" {
  name = var.name

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = var.hop
  }
}

locals {
  t = aws_launch_template.t
}

resource "aws_eks_node_group" "this" {
  cluster_name    = var.cluster
  node_group_name = var.name
  node_role_arn   = var.role
  subnet_ids      = var.subnets
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"
  dynamic "launch_template" {
    for_each = [local.t]
    content {
      id      = launch_template.value.id
      version = launch_template.value.latest_version
    }
  }

  scaling_config {
    min_size     = 1
    max_size     = 3
    desired_size = 2
  }
}
