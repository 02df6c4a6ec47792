# The caller's share of a group's user data, which is where kubelet labels and taints are written.

variable "ami_type" {
  default  = ""
  nullable = false
}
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
}

output "user_data" {
  value = base64encode(
    startswith(var.ami_type, "BOTTLEROCKET") ? "[settings.kubernetes]\n${var.bootstrap_extra_args}" :
    startswith(var.ami_type, "AL2023") ? local.nodeadm : local.script
  )
}
