# cloudposse/eks-node-group from 0.25, where a list of at most one element stands for an optional value.

variable "cluster_name" {}
variable "enabled" { default = null }
variable "namespace" { default = null }
variable "tenant" { default = null }
variable "environment" { default = null }
variable "stage" { default = null }
variable "name" { default = null }
variable "delimiter" { default = null }
variable "label_order" { default = null }
variable "regex_replace_chars" { default = null }
variable "label_value_case" { default = null }
variable "id_length_limit" { default = null }
variable "attributes" { default = [] }
variable "ami_release_version" { default = [] }
variable "create_before_destroy" { default = null }
variable "capacity_type" { default = null }
variable "kubernetes_labels" { default = null }
variable "context" {
  default  = {}
  nullable = false
}
variable "ami_type" {
  default  = "AL2_x86_64"
  nullable = false
}
variable "instance_types" {
  default  = ["t3.medium"]
  nullable = false
}
variable "kubernetes_version" {
  default  = []
  nullable = false
}
variable "kubernetes_taints" {
  default  = []
  nullable = false
}
variable "node_role_permissions_boundary" { default = null }
variable "node_role_arn" {
  default  = []
  nullable = false
}
variable "node_role_policy_arns" {
  default  = []
  nullable = false
}

locals {
  enabled      = var.enabled != null ? var.enabled : try(var.context.enabled, true)
  create_first = coalesce(var.create_before_destroy, standin.since["3.0.0"])
  own_role     = local.enabled && length(var.node_role_arn) == 0
  version      = local.own_image || (local.release != null && !standin.since["3.0.0"]) ? null : local.wanted
  wanted       = try(var.kubernetes_version[0], data.aws_eks_cluster.this[0].version, null)
  release      = local.own_image ? null : try(var.ami_release_version[0], null)
}

data "aws_eks_cluster" "this" {
  count = local.enabled && standin.since["3.0.0"] ? 1 : 0
  name  = var.cluster_name
}

module "label" {
  source = "../cloudposse-label"

  attributes          = concat(var.attributes, ["workers"])
  context             = var.context
  namespace           = var.namespace
  tenant              = var.tenant
  environment         = var.environment
  stage               = var.stage
  name                = var.name
  delimiter           = var.delimiter
  label_order         = var.label_order
  regex_replace_chars = var.regex_replace_chars
  label_value_case    = var.label_value_case
  id_length_limit     = var.id_length_limit
}

# The real keepers hold every argument that replaces the group, so each successor gets a new name.
resource "random_pet" "cbd" {
  count   = local.enabled && local.create_first ? 1 : 0
  keepers = { cluster_name = var.cluster_name }
}

resource "aws_iam_role" "default" {
  count                = local.own_role ? 1 : 0
  permissions_boundary = var.node_role_permissions_boundary
}

resource "aws_iam_role_policy_attachment" "existing_policies_for_eks_workers_role" {
  count      = local.own_role ? length(var.node_role_policy_arns) : 0
  role       = aws_iam_role.default[0].name
  policy_arn = var.node_role_policy_arns[count.index]
}

resource "aws_eks_node_group" "default" {
  count = local.enabled && !local.create_first ? 1 : 0

  node_group_name = module.label.id
  release_version = local.release

  cluster_name   = var.cluster_name
  node_role_arn  = try(var.node_role_arn[0], aws_iam_role.default[0].arn)
  ami_type       = local.own_image ? null : var.ami_type
  version        = local.version
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  labels         = var.kubernetes_labels

  launch_template {
    id      = local.template_id
    version = local.template_version
  }

  dynamic "taint" {
    for_each = var.kubernetes_taints
    content {
      key    = taint.value.key
      value  = try(taint.value.value, null)
      effect = taint.value.effect
    }
  }
}

resource "aws_eks_node_group" "cbd" {
  count = local.enabled && local.create_first ? 1 : 0

  node_group_name = "${module.label.id}${coalesce(module.label.context.delimiter, "-")}${random_pet.cbd[0].id}"
  release_version = local.release

  cluster_name   = var.cluster_name
  node_role_arn  = try(var.node_role_arn[0], aws_iam_role.default[0].arn)
  ami_type       = local.own_image ? null : var.ami_type
  version        = local.version
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  labels         = var.kubernetes_labels

  launch_template {
    id      = local.template_id
    version = local.template_version
  }

  dynamic "taint" {
    for_each = var.kubernetes_taints
    content {
      key    = taint.value.key
      value  = try(taint.value.value, null)
      effect = taint.value.effect
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

output "eks_node_group_role_name" { value = try(aws_iam_role.default[0].name, "") }
output "eks_node_group_role_arn" { value = try(aws_iam_role.default[0].arn, "") }
