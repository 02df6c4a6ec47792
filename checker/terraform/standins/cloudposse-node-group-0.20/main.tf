# cloudposse/eks-node-group 0.20 to 0.24, and 1.0.0, which has the same arguments.

variable "cluster_name" {}
variable "enabled" { default = null }
variable "capacity_type" { default = null }
variable "kubernetes_labels" { default = null }
variable "kubernetes_version" { default = null }
variable "ami_image_id" { default = null }
variable "launch_template_name" { default = null }
variable "launch_template_version" { default = null }
variable "context" { default = {} }
variable "create_before_destroy" { default = false }
variable "ami_type" { default = "AL2_x86_64" }
variable "instance_types" { default = ["t3.medium"] }
variable "permissions_boundary" { default = null }
variable "existing_workers_role_policy_arns" { default = [] }
variable "metadata_http_endpoint" { default = "enabled" }
variable "metadata_http_tokens" { default = "optional" }
variable "metadata_http_put_response_hop_limit" { default = 2 }
variable "kubernetes_taints" { default = {} }
variable "kubelet_additional_options" { default = "" }
variable "bootstrap_additional_options" { default = "" }
variable "after_cluster_joining_userdata" { default = "" }
variable "before_cluster_joining_userdata" { default = "" }
variable "userdata_override_base64" { default = null }
variable "resources_to_tag" { default = [] }

locals {
  enabled      = var.enabled != null ? var.enabled : try(var.context.enabled, true)
  create_first = var.create_before_destroy

  taints     = join(",", [for key, taint in var.kubernetes_taints : "${key}=${taint}"])
  bootstraps = length(compact([local.taints, var.kubelet_additional_options, var.bootstrap_additional_options, var.after_cluster_joining_userdata])) > 0
  own_image  = local.bootstraps || length(compact([var.ami_image_id])) > 0

  # The module takes these three values for what EKS does anyway, and attaches no template for their sake.
  plain_options = var.metadata_http_endpoint == "enabled" && var.metadata_http_tokens == "optional" && var.metadata_http_put_response_hop_limit == 1
  own_template  = length(compact([var.launch_template_name])) == 0
  uses_template = !local.plain_options || !local.own_template || local.bootstraps || length(var.resources_to_tag) > 0 || var.before_cluster_joining_userdata != ""
  template_id   = local.own_template ? aws_launch_template.default[0].id : data.aws_launch_template.this[0].id
  template_version = (
    local.own_template ? aws_launch_template.default[0].latest_version :
    coalesce(var.launch_template_version, data.aws_launch_template.this[0].latest_version)
  )

  given      = { for name, text in { before = var.before_cluster_joining_userdata, after = var.after_cluster_joining_userdata, flags = var.bootstrap_additional_options, kubelet = var.kubelet_additional_options } : name => text == null ? "" : text }
  has_script = local.bootstraps || local.given.before != ""
  script     = <<-TEXT
    Content-Type: multipart/mixed; boundary="PART"

    --PART
    Content-Type: text/x-shellscript

    #!/bin/bash
    ${local.given.before}
    %{if local.bootstraps}
    /etc/eks/bootstrap.sh ${local.given.flags} --kubelet-extra-args "--register-with-taints=${local.taints} ${local.given.kubelet}"
    ${local.given.after}
    %{endif}
    --PART--
  TEXT
}

data "aws_ami" "selected" {
  count      = local.enabled && local.bootstraps ? 1 : 0
  name_regex = "amazon-eks-node-1.*"
}

data "aws_launch_template" "this" {
  count = local.enabled && !local.own_template ? 1 : 0
  name  = var.launch_template_name
}

resource "aws_launch_template" "default" {
  count = local.enabled ? 1 : 0

  image_id               = try(coalesce(var.ami_image_id), data.aws_ami.selected[0].image_id, null)
  user_data              = var.userdata_override_base64 != null ? var.userdata_override_base64 : local.has_script ? base64encode(local.script) : null
  update_default_version = true

  metadata_options {
    http_endpoint               = var.metadata_http_endpoint
    http_tokens                 = var.metadata_http_tokens
    http_put_response_hop_limit = var.metadata_http_put_response_hop_limit
  }
}

resource "aws_iam_role" "default" {
  count                = local.enabled ? 1 : 0
  permissions_boundary = var.permissions_boundary
}

resource "aws_iam_role_policy_attachment" "existing_policies_for_eks_workers_role" {
  for_each   = { for arn in var.existing_workers_role_policy_arns : arn => arn if local.enabled }
  role       = aws_iam_role.default[0].name
  policy_arn = each.value
}

resource "aws_eks_node_group" "default" {
  count = local.enabled && !local.create_first ? 1 : 0

  cluster_name   = var.cluster_name
  node_role_arn  = aws_iam_role.default[0].arn
  ami_type       = local.own_image ? null : var.ami_type
  version        = local.own_image ? null : var.kubernetes_version
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  labels         = var.kubernetes_labels

  dynamic "launch_template" {
    for_each = local.uses_template ? [1] : []
    content {
      id      = local.template_id
      version = local.template_version
    }
  }
}

resource "aws_eks_node_group" "cbd" {
  count = local.enabled && local.create_first ? 1 : 0

  cluster_name   = var.cluster_name
  node_role_arn  = aws_iam_role.default[0].arn
  ami_type       = local.own_image ? null : var.ami_type
  version        = local.own_image ? null : var.kubernetes_version
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  labels         = var.kubernetes_labels

  dynamic "launch_template" {
    for_each = local.uses_template ? [1] : []
    content {
      id      = local.template_id
      version = local.template_version
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

output "eks_node_group_role_name" { value = try(aws_iam_role.default[0].name, "") }
output "eks_node_group_role_arn" { value = try(aws_iam_role.default[0].arn, "") }
