# The part of `kops update cluster --target terraform` that describes one instance group, with its endpoint turned off.

resource "aws_launch_template" "nodes-store-example-com" {
  name          = "nodes.store.example.com"
  image_id      = "ami-0123456789abcdef0"
  instance_type = "m6i.large"

  metadata_options {
    http_endpoint               = "disabled"
    http_put_response_hop_limit = 1
    http_tokens                 = "required"
  }
}

resource "aws_autoscaling_group" "nodes-store-example-com" {
  name     = "nodes.store.example.com"
  min_size = 2
  max_size = 6

  launch_template {
    id      = aws_launch_template.nodes-store-example-com.id
    version = aws_launch_template.nodes-store-example-com.latest_version
  }

  tag {
    key                 = "KubernetesCluster"
    value               = "store.example.com"
    propagate_at_launch = true
  }

  tag {
    key                 = "kops.k8s.io/instancegroup"
    value               = "nodes"
    propagate_at_launch = true
  }
}
