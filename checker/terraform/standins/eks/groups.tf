# A null passed down selects the submodule's default.

variable "eks_managed_node_groups" {
  default  = {}
  nullable = false
}
variable "self_managed_node_groups" {
  default  = {}
  nullable = false
}
variable "fargate_profiles" {
  default  = {}
  nullable = false
}
variable "eks_managed_node_group_defaults" { default = {} }
variable "self_managed_node_group_defaults" { default = {} }
variable "fargate_profile_defaults" { default = {} }

locals {
  managed_defaults      = local.v21 ? null : var.eks_managed_node_group_defaults
  self_managed_defaults = local.v21 ? null : var.self_managed_node_group_defaults
  fargate_defaults      = local.v21 ? null : var.fargate_profile_defaults
}

module "eks_managed_node_group" {
  source   = "./managed"
  for_each = { for key, group in var.eks_managed_node_groups : key => group if var.create }

  create             = standin.since["18.5.0"] ? try(each.value.create, null) : true
  name               = try(coalesce(each.value.name), each.key)
  cluster_name       = aws_eks_cluster.this[0].name
  cluster_version    = try(each.value.cluster_version, local.managed_defaults.cluster_version, aws_eks_cluster.this[0].version)
  kubernetes_version = try(coalesce(each.value.kubernetes_version), aws_eks_cluster.this[0].version)

  ami_id              = try(each.value.ami_id, local.managed_defaults.ami_id, local.v21 ? null : "")
  use_name_prefix     = try(each.value.use_name_prefix, local.managed_defaults.use_name_prefix, null)
  ami_type            = try(each.value.ami_type, local.managed_defaults.ami_type, null)
  ami_release_version = try(each.value.ami_release_version, local.managed_defaults.ami_release_version, null)
  instance_types      = try(each.value.instance_types, local.managed_defaults.instance_types, null)
  capacity_type       = try(each.value.capacity_type, local.managed_defaults.capacity_type, null)
  labels              = try(each.value.labels, local.managed_defaults.labels, null)
  taints              = try(each.value.taints, local.managed_defaults.taints, null)
  disk_size           = try(each.value.disk_size, local.managed_defaults.disk_size, null)
  remote_access       = try(each.value.remote_access, local.managed_defaults.remote_access, null)

  launch_template_name                   = try(each.value.launch_template_name, local.managed_defaults.launch_template_name, each.key)
  use_custom_launch_template             = try(each.value.use_custom_launch_template, local.managed_defaults.use_custom_launch_template, null)
  key_name                               = try(each.value.key_name, local.managed_defaults.key_name, null)
  metadata_options                       = try(each.value.metadata_options, local.managed_defaults.metadata_options, null)
  instance_market_options                = try(each.value.instance_market_options, local.managed_defaults.instance_market_options, null)
  create_launch_template                 = try(each.value.create_launch_template, local.managed_defaults.create_launch_template, null)
  launch_template_id                     = try(each.value.launch_template_id, local.managed_defaults.launch_template_id, null)
  launch_template_use_name_prefix        = try(each.value.launch_template_use_name_prefix, local.managed_defaults.launch_template_use_name_prefix, null)
  launch_template_version                = try(each.value.launch_template_version, local.managed_defaults.launch_template_version, null)
  launch_template_default_version        = try(each.value.launch_template_default_version, local.managed_defaults.launch_template_default_version, null)
  update_launch_template_default_version = try(each.value.update_launch_template_default_version, local.managed_defaults.update_launch_template_default_version, null)

  cluster_endpoint               = aws_eks_cluster.this[0].endpoint
  cluster_auth_base64            = aws_eks_cluster.this[0].certificate_authority[0].data
  cluster_service_cidr           = standin.since["20.5.3"] ? local.service_cidr : null
  cluster_service_ipv4_cidr      = var.cluster_service_ipv4_cidr
  platform                       = try(each.value.platform, local.managed_defaults.platform, null)
  pre_bootstrap_user_data        = try(each.value.pre_bootstrap_user_data, local.managed_defaults.pre_bootstrap_user_data, null)
  post_bootstrap_user_data       = try(each.value.post_bootstrap_user_data, local.managed_defaults.post_bootstrap_user_data, null)
  bootstrap_extra_args           = try(each.value.bootstrap_extra_args, local.managed_defaults.bootstrap_extra_args, null)
  cloudinit_pre_nodeadm          = try(each.value.cloudinit_pre_nodeadm, local.managed_defaults.cloudinit_pre_nodeadm, null)
  cloudinit_post_nodeadm         = try(each.value.cloudinit_post_nodeadm, local.managed_defaults.cloudinit_post_nodeadm, null)
  user_data_template_path        = try(each.value.user_data_template_path, local.managed_defaults.user_data_template_path, null)
  enable_bootstrap_user_data     = try(each.value.enable_bootstrap_user_data, local.managed_defaults.enable_bootstrap_user_data, null)
  use_latest_ami_release_version = try(each.value.use_latest_ami_release_version, local.managed_defaults.use_latest_ami_release_version, null)
  block_device_mappings          = try(each.value.block_device_mappings, local.managed_defaults.block_device_mappings, null)

  create_iam_role               = try(each.value.create_iam_role, local.managed_defaults.create_iam_role, null)
  iam_role_arn                  = try(each.value.iam_role_arn, local.managed_defaults.iam_role_arn, null)
  iam_role_attach_cni_policy    = try(each.value.iam_role_attach_cni_policy, local.managed_defaults.iam_role_attach_cni_policy, null)
  iam_role_name                 = try(each.value.iam_role_name, local.managed_defaults.iam_role_name, null)
  iam_role_path                 = try(each.value.iam_role_path, local.managed_defaults.iam_role_path, null)
  iam_role_permissions_boundary = try(each.value.iam_role_permissions_boundary, local.managed_defaults.iam_role_permissions_boundary, null)
  iam_role_use_name_prefix      = try(each.value.iam_role_use_name_prefix, local.managed_defaults.iam_role_use_name_prefix, null)
  iam_role_additional_policies  = try(each.value.iam_role_additional_policies, local.managed_defaults.iam_role_additional_policies, null)
  create_iam_role_policy        = try(each.value.create_iam_role_policy, local.managed_defaults.create_iam_role_policy, null)
  iam_role_policy_statements    = try(each.value.iam_role_policy_statements, local.managed_defaults.iam_role_policy_statements, null)
}

module "self_managed_node_group" {
  source   = "./self-managed"
  for_each = { for key, group in var.self_managed_node_groups : key => group if var.create }

  create             = standin.since["18.5.0"] ? try(each.value.create, null) : true
  name               = try(coalesce(each.value.name), each.key)
  cluster_name       = aws_eks_cluster.this[0].name
  cluster_version    = try(each.value.cluster_version, local.self_managed_defaults.cluster_version, aws_eks_cluster.this[0].version)
  kubernetes_version = try(coalesce(each.value.kubernetes_version), aws_eks_cluster.this[0].version)

  create_autoscaling_group   = try(each.value.create_autoscaling_group, local.self_managed_defaults.create_autoscaling_group, null)
  use_name_prefix            = try(each.value.use_name_prefix, local.self_managed_defaults.use_name_prefix, null)
  ami_id                     = try(each.value.ami_id, local.self_managed_defaults.ami_id, null)
  ami_type                   = try(each.value.ami_type, local.self_managed_defaults.ami_type, null)
  instance_type              = try(each.value.instance_type, local.self_managed_defaults.instance_type, null)
  use_mixed_instances_policy = try(each.value.use_mixed_instances_policy, local.self_managed_defaults.use_mixed_instances_policy, null)
  mixed_instances_policy     = try(each.value.mixed_instances_policy, local.self_managed_defaults.mixed_instances_policy, null)
  autoscaling_group_tags     = try(each.value.autoscaling_group_tags, local.self_managed_defaults.autoscaling_group_tags, null)

  launch_template_name                   = try(each.value.launch_template_name, local.self_managed_defaults.launch_template_name, each.key)
  key_name                               = try(each.value.key_name, local.self_managed_defaults.key_name, null)
  create_launch_template                 = try(each.value.create_launch_template, local.self_managed_defaults.create_launch_template, null)
  launch_template_id                     = try(each.value.launch_template_id, local.self_managed_defaults.launch_template_id, null)
  launch_template_use_name_prefix        = try(each.value.launch_template_use_name_prefix, local.self_managed_defaults.launch_template_use_name_prefix, null)
  launch_template_version                = try(each.value.launch_template_version, local.self_managed_defaults.launch_template_version, null)
  launch_template_default_version        = try(each.value.launch_template_default_version, local.self_managed_defaults.launch_template_default_version, null)
  update_launch_template_default_version = try(each.value.update_launch_template_default_version, local.self_managed_defaults.update_launch_template_default_version, null)
  metadata_options                       = try(each.value.metadata_options, local.self_managed_defaults.metadata_options, null)

  cluster_endpoint         = aws_eks_cluster.this[0].endpoint
  cluster_auth_base64      = aws_eks_cluster.this[0].certificate_authority[0].data
  cluster_service_cidr     = standin.since["20.5.3"] ? local.service_cidr : null
  platform                 = try(each.value.platform, local.self_managed_defaults.platform, null)
  pre_bootstrap_user_data  = try(each.value.pre_bootstrap_user_data, local.self_managed_defaults.pre_bootstrap_user_data, null)
  post_bootstrap_user_data = try(each.value.post_bootstrap_user_data, local.self_managed_defaults.post_bootstrap_user_data, null)
  bootstrap_extra_args     = try(each.value.bootstrap_extra_args, local.self_managed_defaults.bootstrap_extra_args, null)
  cloudinit_pre_nodeadm    = try(each.value.cloudinit_pre_nodeadm, local.self_managed_defaults.cloudinit_pre_nodeadm, null)
  cloudinit_post_nodeadm   = try(each.value.cloudinit_post_nodeadm, local.self_managed_defaults.cloudinit_post_nodeadm, null)
  user_data_template_path  = try(each.value.user_data_template_path, local.self_managed_defaults.user_data_template_path, null)
  block_device_mappings    = try(each.value.block_device_mappings, local.self_managed_defaults.block_device_mappings, null)

  create_iam_instance_profile   = try(each.value.create_iam_instance_profile, local.self_managed_defaults.create_iam_instance_profile, null)
  iam_instance_profile_arn      = try(each.value.iam_instance_profile_arn, local.self_managed_defaults.iam_instance_profile_arn, null)
  create_access_entry           = try(each.value.create_access_entry, local.self_managed_defaults.create_access_entry, null)
  iam_role_arn                  = try(each.value.iam_role_arn, local.self_managed_defaults.iam_role_arn, null)
  iam_role_attach_cni_policy    = try(each.value.iam_role_attach_cni_policy, local.self_managed_defaults.iam_role_attach_cni_policy, null)
  iam_role_name                 = try(each.value.iam_role_name, local.self_managed_defaults.iam_role_name, null)
  iam_role_path                 = try(each.value.iam_role_path, local.self_managed_defaults.iam_role_path, null)
  iam_role_permissions_boundary = try(each.value.iam_role_permissions_boundary, local.self_managed_defaults.iam_role_permissions_boundary, null)
  iam_role_use_name_prefix      = try(each.value.iam_role_use_name_prefix, local.self_managed_defaults.iam_role_use_name_prefix, null)
  iam_role_additional_policies  = try(each.value.iam_role_additional_policies, local.self_managed_defaults.iam_role_additional_policies, null)
  create_iam_role_policy        = try(each.value.create_iam_role_policy, local.self_managed_defaults.create_iam_role_policy, null)
  iam_role_policy_statements    = try(each.value.iam_role_policy_statements, local.self_managed_defaults.iam_role_policy_statements, null)
}

module "fargate_profile" {
  source   = "./fargate"
  for_each = { for key, profile in var.fargate_profiles : key => profile if var.create }

  create       = standin.since["18.5.0"] ? try(each.value.create, null) : true
  name         = try(coalesce(each.value.name), each.key)
  cluster_name = aws_eks_cluster.this[0].name
  selectors    = try(each.value.selectors, local.fargate_defaults.selectors, null)
}

output "eks_managed_node_groups" { value = module.eks_managed_node_group }
output "self_managed_node_groups" { value = module.self_managed_node_group }
output "fargate_profiles" { value = module.fargate_profile }
