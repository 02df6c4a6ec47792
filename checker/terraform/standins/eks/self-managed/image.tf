variable "ami_id" { default = null }
variable "ami_type" { default = null }
variable "cluster_version" { default = null }
variable "kubernetes_version" { default = null }

locals {
  kubernetes = standin.since["21.0.0"] ? var.kubernetes_version : var.cluster_version
  ami_type   = coalesce(var.ami_type, standin.since["21.0.0"] ? "AL2023_x86_64_STANDARD" : "AL2_x86_64")
  words      = split("_", lower(local.ami_type))
  arch       = contains(local.words, "arm") ? "arm64" : "x86_64"
  flavour    = join("", [for word in local.words : "-${word}" if contains(["gpu", "nvidia", "fips"], word)])

  parameters = {
    al2          = "eks/optimized-ami/${local.kubernetes}/amazon-linux-2${local.arch == "arm64" ? "-arm64" : local.flavour}/recommended"
    al2023       = "eks/optimized-ami/${local.kubernetes}/amazon-linux-2023/${local.arch}/${reverse(local.words)[0]}/recommended"
    bottlerocket = "bottlerocket/aws-k8s-${local.kubernetes}${local.flavour}/${local.arch}/latest"
    windows      = "ami-windows-latest/Windows_Server-${element(local.words, 2)}-English-${title(element(local.words, 1))}-EKS_Optimized-${local.kubernetes}"
  }
}

data "aws_ssm_parameter" "ami" {
  count = var.create && standin.since["20.9.0"] ? 1 : 0
  name  = "/aws/service/${lookup(local.parameters, local.words[0], "")}/image_id"
}

data "aws_ami" "eks_default" {
  count = var.create && !standin.since["20.9.0"] ? 1 : 0

  filter {
    name   = "name"
    values = ["amazon-eks-node-${local.kubernetes}-v*"]
  }
}
