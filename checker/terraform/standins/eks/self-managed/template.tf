variable "launch_template_name" { default = "" }
variable "launch_template_id" { default = null }
variable "launch_template_version" { default = null }
variable "launch_template_default_version" { default = null }
variable "metadata_options" { default = null }
variable "key_name" { default = null }
variable "block_device_mappings" {
  default  = {}
  nullable = false
}
variable "create_launch_template" {
  default  = true
  nullable = false
}
variable "launch_template_use_name_prefix" {
  default  = true
  nullable = false
}
variable "update_launch_template_default_version" {
  default  = true
  nullable = false
}
variable "instance_type" {
  default  = "m6i.large"
  nullable = false
}

locals {
  # Before 21, options that the caller gives replace all the defaults. From 21 they are filled in one by one.
  filled    = standin.since["21.0.0"] || var.metadata_options == null
  hop_limit = standin.since["21.0.0"] ? 1 : 2
}

resource "aws_launch_template" "this" {
  count = var.create && var.create_launch_template ? 1 : 0

  name                   = var.launch_template_use_name_prefix ? null : coalesce(var.launch_template_name, "${var.name}-node-group")
  default_version        = var.launch_template_default_version
  update_default_version = var.update_launch_template_default_version
  image_id               = coalesce(var.ami_id, standin.since["20.9.0"] ? data.aws_ssm_parameter.ami[0].value : data.aws_ami.eks_default[0].image_id)
  instance_type          = var.instance_type
  key_name               = var.key_name
  user_data              = module.user_data.user_data

  iam_instance_profile {
    arn = var.create_iam_instance_profile ? aws_iam_instance_profile.this[0].arn : var.iam_instance_profile_arn
  }

  dynamic "block_device_mappings" {
    for_each = var.block_device_mappings
    content {
      device_name = try(block_device_mappings.value.device_name, null)
      ebs {
        encrypted   = try(block_device_mappings.value.ebs.encrypted, null)
        volume_size = try(block_device_mappings.value.ebs.volume_size, null)
      }
    }
  }

  metadata_options {
    http_endpoint               = try(coalesce(var.metadata_options.http_endpoint), local.filled ? "enabled" : null)
    http_tokens                 = try(coalesce(var.metadata_options.http_tokens), local.filled ? "required" : null)
    http_put_response_hop_limit = try(coalesce(var.metadata_options.http_put_response_hop_limit), local.filled ? local.hop_limit : null)
  }
}

output "launch_template_id" { value = try(aws_launch_template.this[0].id, null) }
output "launch_template_name" { value = try(aws_launch_template.this[0].name, null) }
output "launch_template_latest_version" { value = try(aws_launch_template.this[0].latest_version, null) }
