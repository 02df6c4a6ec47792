module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.0"

  name               = "store"
  kubernetes_version = "1.33"

  addons = {
    aws-ebs-csi-driver = {}
  }

  eks_managed_node_groups = {
    system = {
      instance_types = ["m6i.large"]

      metadata_options = {
        http_put_response_hop_limit = 2
      }
    }
  }
}

resource "kubectl_manifest" "node_class" {
  yaml_body = file("${path.module}/node-class.yaml")
}

resource "kubectl_manifest" "node_pool" {
  yaml_body = file("${path.module}/node-pool.yaml")
}
