module "dflt" {
  source  = "./pool"
  name    = "dflt"
  cluster = aws_eks_cluster.main.name
  role    = aws_iam_role.node.arn
  subnets = aws_subnet.private[*].id
}

module "chosen" {
  source  = "./pool"
  name    = "chosen"
  cluster = aws_eks_cluster.main.name
  role    = aws_iam_role.node.arn
  subnets = aws_subnet.private[*].id
  hop     = 1
}

module "vialocal" {
  source  = "./pool"
  name    = "vialocal"
  cluster = aws_eks_cluster.main.name
  role    = aws_iam_role.node.arn
  subnets = aws_subnet.private[*].id
  hop     = local.hop
}

module "viavar" {
  source  = "./pool"
  name    = "viavar"
  cluster = aws_eks_cluster.main.name
  role    = aws_iam_role.node.arn
  subnets = aws_subnet.private[*].id
  hop     = var.hop
}

locals {
  hop = 1
}

variable "hop" {
  default = 1
}
