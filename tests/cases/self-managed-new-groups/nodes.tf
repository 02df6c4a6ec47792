resource "aws_launch_template" "a" {
  name = "shop-a"

  image_id      = "ami-12c6146b"
  instance_type = "m6i.large"

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_autoscaling_group" "latest" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_template {
    id      = aws_launch_template.a.id
    version = "$Latest"
  }

  tag {
    key                 = "kubernetes.io/cluster/shop"
    value               = "owned"
    propagate_at_launch = true
  }
}

resource "aws_autoscaling_group" "nover" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_template {
    id      = aws_launch_template.a.id
  }

  tag {
    key                 = "kubernetes.io/cluster/shop"
    value               = "owned"
    propagate_at_launch = true
  }
}

resource "aws_autoscaling_group" "mixed" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  mixed_instances_policy {
    launch_template {
      launch_template_specification {
        launch_template_id = aws_launch_template.a.id
        version            = aws_launch_template.a.latest_version
      }
      override {
        instance_type = "m5.large"
      }
    }
  }

  tag {
    key                 = "kubernetes.io/cluster/shop"
    value               = "owned"
    propagate_at_launch = true
  }
}

resource "aws_eks_addon" "ebs_csi" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "aws-ebs-csi-driver"
}

resource "aws_launch_configuration" "lc" {
  name_prefix   = "lc"
  image_id      = "ami-12c6146b"
  instance_type = "m5.large"

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_autoscaling_group" "lc" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_configuration = aws_launch_configuration.lc.name

  tag {
    key                 = "kubernetes.io/cluster/shop"
    value               = "owned"
    propagate_at_launch = true
  }
}

resource "aws_launch_template" "u" {
  name = "shop-u"

  image_id      = "ami-0a1b2c3d4e5f60718"
  instance_type = "m6i.large"
  user_data = base64encode("#!/bin/bash\n/etc/eks/bootstrap.sh ${aws_eks_cluster.main.name}")

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_autoscaling_group" "ud" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_template {
    id      = aws_launch_template.u.id
    version = aws_launch_template.u.latest_version
  }
}

resource "aws_autoscaling_group" "dyn" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_template {
    id = aws_launch_template.a.id
  }

  dynamic "tag" {
    for_each = { "kubernetes.io/cluster/${aws_eks_cluster.main.name}" = "owned", Vpc = aws_vpc.main.id }
    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = true
    }
  }
}

resource "aws_autoscaling_group" "idtag" {
  min_size            = 0
  max_size            = 3
  vpc_zone_identifier = aws_subnet.private[*].id

  launch_template {
    id      = aws_launch_template.a.id
    version = aws_launch_template.a.latest_version
  }

  tag {
    key                 = "kubernetes.io/cluster/${aws_eks_cluster.main.id}"
    value               = "owned"
    propagate_at_launch = true
  }
}
