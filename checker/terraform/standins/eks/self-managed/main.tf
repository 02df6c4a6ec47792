# terraform-aws-modules/eks//modules/self-managed-node-group

variable "name" { default = "" }
variable "cluster_name" { default = "" }
variable "mixed_instances_policy" { default = null }
variable "create" {
  default  = true
  nullable = false
}
variable "create_autoscaling_group" {
  default  = true
  nullable = false
}
variable "use_name_prefix" {
  default  = true
  nullable = false
}
variable "use_mixed_instances_policy" {
  default  = false
  nullable = false
}
variable "autoscaling_group_tags" {
  default  = {}
  nullable = false
}

locals {
  template_id      = standin.since["19.0.0"] ? try(aws_launch_template.this[0].id, var.launch_template_id) : null
  template_name    = standin.since["19.0.0"] ? null : try(aws_launch_template.this[0].name, var.launch_template_name)
  template_version = coalesce(var.launch_template_version, try(aws_launch_template.this[0].default_version, "$Default"))
}

resource "aws_autoscaling_group" "this" {
  count       = var.create && var.create_autoscaling_group ? 1 : 0
  name        = var.use_name_prefix ? null : var.name
  name_prefix = var.use_name_prefix ? "${var.name}-" : null

  dynamic "launch_template" {
    for_each = var.use_mixed_instances_policy ? [] : [1]
    content {
      id      = local.template_id
      name    = local.template_name
      version = local.template_version
    }
  }

  dynamic "mixed_instances_policy" {
    for_each = var.use_mixed_instances_policy ? [1] : []
    content {
      launch_template {
        launch_template_specification {
          launch_template_id   = local.template_id
          launch_template_name = local.template_name
          version              = local.template_version
        }

        dynamic "override" {
          for_each = try(coalesce(var.mixed_instances_policy.launch_template.override), var.mixed_instances_policy.override, [])
          content {
            instance_type = try(override.value.instance_type, null)
          }
        }
      }
    }
  }

  tag {
    key   = "kubernetes.io/cluster/${var.cluster_name}"
    value = "owned"
  }

  dynamic "tag" {
    for_each = var.autoscaling_group_tags
    content {
      key   = tag.key
      value = tag.value
    }
  }
}

output "autoscaling_group_name" { value = try(aws_autoscaling_group.this[0].name, null) }
output "autoscaling_group_arn" { value = try(aws_autoscaling_group.this[0].arn, null) }
