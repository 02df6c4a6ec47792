# rolls: partial scripted
provider "aws" {
  region = "us-east-1"
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "20.37.2"

  cluster_name              = "written"
  cluster_version           = "1.32"
  vpc_id                    = aws_vpc.main.id
  subnet_ids                = aws_subnet.private[*].id
  enable_irsa               = false
  enable_efa_support        = true
  dataplane_wait_duration   = "1s"
  cluster_encryption_config = {}

  cluster_addons = {
    coredns = { addon_version = "v1.11.4-eksbuild.2" }
    vpc-cni = { before_compute = true }
  }

  # For all managed groups.
  eks_managed_node_group_defaults = {
    name           = "never-inherited"
    instance_types = ["m6i.large"] # cheap
    remote_access  = {}

    block_device_mappings = [
      { device_name = "/dev/xvdb", ebs = { volume_size = 80 } },
      { device_name = "/dev/xvda", ebs = { volume_size = 20 } },
    ]
  }

  eks_managed_node_groups = {
    held = {
      ami_type        = "BOTTLEROCKET_x86_64"
      platform        = "bottlerocket"
      cluster_version = "1.31"

      bootstrap_extra_args = <<-EOT
        [settings.kernel]
        lockdown = "integrity"
      EOT

      taints = [
        { key = "held", effect = "NO_SCHEDULE" },
        { key = "held", effect = "NO_EXECUTE" },
      ]
    }

    image = {
      ami_id                     = "ami-12c6146b"
      enable_bootstrap_user_data = true
      iam_role_policy_statements = []
    }

    partial = {
      ami_type         = "AL2_x86_64"
      metadata_options = { http_tokens = "required", http_put_response_hop_limit = 2 }
    }

    scripted = {
      pre_bootstrap_user_data = <<-EOT
        #!/bin/bash
        echo ready
      EOT
    }
  }

  self_managed_node_groups = {
    spot = {
      ami_id                     = "ami-12c6146b"
      delete_timeout             = "20m"
      use_mixed_instances_policy = true

      mixed_instances_policy = {
        instances_distribution = { on_demand_base_capacity = 0 }
        override = [
          { instance_type = "m5.large" },
          { instance_type = "m6i.large" },
        ]
      }
    }
  }
}

module "apart" {
  source  = "terraform-aws-modules/eks/aws//modules/eks-managed-node-group"
  version = "20.37.2"

  name                      = "apart"
  cluster_name              = module.eks.cluster_name
  cluster_version           = module.eks.cluster_version
  cluster_service_ipv4_cidr = module.eks.cluster_service_cidr
  subnet_ids                = aws_subnet.private[*].id
  ami_type                  = "AL2023_x86_64_STANDARD"
  taints                    = [{ key = "apart", effect = "NO_SCHEDULE" }]
}
