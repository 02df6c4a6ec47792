resource "aws_launch_template" "n" {
  name = "shop-n"

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_eks_node_group" "general" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "general"
  node_role_arn   = aws_iam_role.node.arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m5.xlarge"]
  ami_type        = "AL2023_x86_64_STANDARD"

  launch_template {
    id      = aws_launch_template.n.id
    version = aws_launch_template.n.latest_version
  }

  scaling_config {
    min_size     = 1
    max_size     = 3
    desired_size = 2
  }
}

resource "aws_iam_role" "app" {
  name = "shop-app"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRoleWithWebIdentity", Principal = { Federated = "arn:aws:iam::123456789012:oidc-provider/oidc.eks.us-east-1.amazonaws.com/id/EXAMPLE" } }]
  })
}

resource "kubernetes_service_account_v1" "lb" {
  metadata {
    name      = "lb"
    namespace = "kube-system"
    annotations = {
      "eks.amazonaws.com/role-arn" = aws_iam_role.app.arn
    }
  }
}

resource "helm_release" "lb" {
  name       = "aws-load-balancer-controller"
  namespace  = "kube-system"
  repository = "http://127.0.0.1:5599/charts"
  chart      = "aws-load-balancer-controller"

  set = [
    { name = "vpcId", value = aws_vpc.main.id },
    { name = "serviceAccount.create", value = false },
    { name = "serviceAccount.name", value = kubernetes_service_account_v1.lb.metadata[0].name },
  ]
}
