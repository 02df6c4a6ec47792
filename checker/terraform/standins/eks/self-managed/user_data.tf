# The caller's share of a group's user data, which is where kubelet labels and taints are written.

variable "pre_bootstrap_user_data" {
  default  = ""
  nullable = false
}
variable "post_bootstrap_user_data" {
  default  = ""
  nullable = false
}
variable "bootstrap_extra_args" {
  default  = ""
  nullable = false
}
variable "cloudinit_pre_nodeadm" {
  default  = []
  nullable = false
}
variable "cloudinit_post_nodeadm" {
  default  = []
  nullable = false
}
variable "user_data_template_path" {
  default  = ""
  nullable = false
}

variable "from_cluster" {
  description = "Never passed: what a template gets from the running cluster is unknown."
}

locals {
  parts = concat(var.cloudinit_pre_nodeadm, var.cloudinit_post_nodeadm)

  nodeadm = <<-TEXT
    Content-Type: multipart/mixed; boundary="PART"
    MIME-Version: 1.0

    %{for part in local.parts~}
    --PART
    Content-Type: ${try(coalesce(part.content_type), "text/plain")}

    ${part.content}
    %{endfor~}
    --PART--
  TEXT

  script = <<-TEXT
    Content-Type: multipart/mixed; boundary="PART"
    MIME-Version: 1.0

    --PART
    Content-Type: text/x-shellscript

    ${var.pre_bootstrap_user_data}
    /etc/eks/bootstrap.sh ${var.bootstrap_extra_args}
    ${var.post_bootstrap_user_data}
    --PART--
  TEXT

  powershell = "<powershell>${var.pre_bootstrap_user_data} ${var.bootstrap_extra_args} ${var.post_bootstrap_user_data}</powershell>"

  template_arguments = merge(
    { for name in ["name", "endpoint", "auth_base64", "service_cidr", "service_ipv4_cidr", "ip_family", "dns_ips"] : "cluster_${name}" => var.from_cluster },
    {
      enable_bootstrap_user_data = true
      bootstrap_extra_args       = var.bootstrap_extra_args
      pre_bootstrap_user_data    = var.pre_bootstrap_user_data
      post_bootstrap_user_data   = var.post_bootstrap_user_data
    },
  )

  user_data = base64encode(
    var.user_data_template_path != "" ? templatefile(var.user_data_template_path, local.template_arguments) :
    startswith(local.ami_type, "BOTTLEROCKET") ? var.bootstrap_extra_args :
    startswith(local.ami_type, "WINDOWS") ? local.powershell :
    startswith(local.ami_type, "AL2023") ? local.nodeadm : local.script
  )
}
