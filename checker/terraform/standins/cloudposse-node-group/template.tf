variable "metadata_http_endpoint_enabled" {
  default  = true
  nullable = false
}
variable "metadata_http_tokens_required" {
  default  = true
  nullable = false
}
variable "metadata_http_put_response_hop_limit" {
  default  = 2
  nullable = false
}
variable "launch_template_id" {
  default  = []
  nullable = false
}
variable "launch_template_version" {
  default  = []
  nullable = false
}
variable "block_device_map" {
  default  = {}
  nullable = false
}
variable "ami_image_id" {
  default  = []
  nullable = false
}
variable "kubelet_additional_options" {
  default  = []
  nullable = false
}
variable "bootstrap_additional_options" {
  default  = []
  nullable = false
}
variable "after_cluster_joining_userdata" {
  default  = []
  nullable = false
}

locals {
  own_template = length(var.launch_template_id) == 0
  template_id  = local.own_template ? aws_launch_template.default[0].id : var.launch_template_id[0]
  template_version = try(var.launch_template_version[0], (
    local.own_template ? aws_launch_template.default[0].latest_version : data.aws_launch_template.this[0].latest_version
  ))

  # To run the bootstrap script itself, the module names the image in the template, so that EKS does not run it too.
  bootstrap_options = concat(var.kubelet_additional_options, var.bootstrap_additional_options, var.after_cluster_joining_userdata)
  os                = split("_", var.ami_type)[0]
  bootstraps        = length(local.bootstrap_options) > 0 && (!standin.since["3.0.0"] || contains(["AL2", "WINDOWS"], local.os))
  own_image         = length(var.ami_image_id) > 0 || local.bootstraps
}

data "aws_ami" "selected" {
  count      = local.enabled && local.bootstraps ? 1 : 0
  name_regex = lookup({ BOTTLEROCKET = "bottlerocket-aws-k8s-", WINDOWS = "Windows_Server-" }, local.os, "amazon-eks-node-1.*")
}

data "aws_launch_template" "this" {
  count = local.enabled && !local.own_template ? 1 : 0
  id    = var.launch_template_id[0]
}

resource "aws_launch_template" "default" {
  count = local.enabled && local.own_template ? 1 : 0

  image_id               = try(var.ami_image_id[0], data.aws_ami.selected[0].image_id, null)
  user_data              = local.user_data
  update_default_version = true

  dynamic "block_device_mappings" {
    for_each = standin.since["2.11.0"] ? var.block_device_map : {}
    content {
      device_name = block_device_mappings.key
      ebs {
        volume_size = try(block_device_mappings.value.ebs.volume_size, null)
        encrypted   = try(block_device_mappings.value.ebs.encrypted, true)
      }
    }
  }

  metadata_options {
    http_endpoint               = var.metadata_http_endpoint_enabled ? "enabled" : "disabled"
    http_tokens                 = var.metadata_http_tokens_required ? "required" : "optional"
    http_put_response_hop_limit = var.metadata_http_put_response_hop_limit
  }
}

output "eks_node_group_launch_template_id" { value = local.template_id }
