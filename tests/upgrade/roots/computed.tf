# rolls:
provider "aws" {
  region = var.region
}

variable "region" {
  default = "us-east-1"
}

variable "enabled" {
  default = true
}

variable "groups" {
  type = map(object({
    ami_type        = optional(string)
    cluster_version = optional(string, "1.32")
    taints          = optional(list(object({ key = string, effect = string })), [])
  }))
  default = {
    apps  = {}
    batch = { ami_type = "AL2023_ARM_64_STANDARD", taints = [{ key = "batch", effect = "NO_SCHEDULE" }] }
  }
}

variable "addons" {
  type    = map(object({ addon_version = optional(string), most_recent = optional(bool) }))
  default = { coredns = {}, kube-proxy = { addon_version = "v1.32.0-eksbuild.2" } }
}

locals {
  defaults = {
    iam_role_policy_statements = [{
      actions    = ["ec2:DescribeVpcs"]
      resources  = ["*"]
      conditions = [{ test = "StringEquals", variable = "ec2:Region", values = [var.region] }]
    }]
  }
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 20.37"
  count   = var.enabled ? 1 : 0

  cluster_name            = "computed"
  cluster_version         = "1.32"
  vpc_id                  = aws_vpc.main.id
  subnet_ids              = aws_subnet.private[*].id
  enable_irsa             = false
  dataplane_wait_duration = "1s"

  enable_security_groups_for_pods = var.enabled
  iam_role_additional_policies    = { ecr = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly" }

  cluster_addons                  = var.addons
  eks_managed_node_group_defaults = local.defaults
  eks_managed_node_groups         = var.groups
}

resource "aws_iam_openid_connect_provider" "cluster" {
  url             = "https://oidc.example.com/id/COMPUTED"
  client_id_list  = ["sts.amazonaws.com"]
  thumbprint_list = ["0000000000000000000000000000000000000000"]
}

module "karpenter" {
  source  = "terraform-aws-modules/eks/aws//modules/karpenter"
  version = "~> 20.37"

  cluster_name          = module.eks[0].cluster_name
  enable_v1_permissions = true
  enable_pod_identity   = false

  enable_irsa                     = true
  irsa_oidc_provider_arn          = aws_iam_openid_connect_provider.cluster.arn
  irsa_namespace_service_accounts = ["kube-system:karpenter"]
}
