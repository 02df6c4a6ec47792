# The add-ons that can call AWS. Those that cannot, such as Argo CD, are left out.

data "aws_region" "current" {}
data "aws_caller_identity" "current" {}

variable "create_kubernetes_resources" { default = true }
variable "cert_manager_route53_hosted_zone_arns" { default = ["arn:aws:route53:::hostedzone/*"] }
variable "external_dns_route53_zone_arns" { default = [] }

variable "enable_aws_cloudwatch_metrics" { default = false }
variable "aws_cloudwatch_metrics" { default = {} }
output "aws_cloudwatch_metrics" { value = module.aws_cloudwatch_metrics }

module "aws_cloudwatch_metrics" {
  source         = "./release"
  create         = var.enable_aws_cloudwatch_metrics
  create_release = var.create_kubernetes_resources
  given          = var.aws_cloudwatch_metrics
  chart          = "aws-cloudwatch-metrics"
  chart_version  = standin.since["1.16.0"] ? "0.0.10" : "0.0.9"
  namespace      = "amazon-cloudwatch"
  set            = { clusterName = var.cluster_name }
  accounts       = { serviceAccount = try(var.aws_cloudwatch_metrics.service_account_name, "aws-cloudwatch-metrics") }
}

variable "enable_aws_efs_csi_driver" { default = false }
variable "aws_efs_csi_driver" { default = {} }
output "aws_efs_csi_driver" { value = module.aws_efs_csi_driver }

module "aws_efs_csi_driver" {
  source         = "./release"
  create         = var.enable_aws_efs_csi_driver
  create_release = var.create_kubernetes_resources
  given          = var.aws_efs_csi_driver
  chart          = "aws-efs-csi-driver"
  chart_version  = standin.since["1.16.0"] ? "2.5.6" : standin.since["1.5.0"] ? "2.4.8" : "2.4.1"
  accounts = {
    "controller.serviceAccount" = try(var.aws_efs_csi_driver.controller_service_account_name, "efs-csi-controller-sa")
    "node.serviceAccount"       = try(var.aws_efs_csi_driver.node_service_account_name, "efs-csi-node-sa")
  }
}

variable "enable_aws_for_fluentbit" { default = false }
variable "aws_for_fluentbit" { default = {} }
output "aws_for_fluentbit" { value = module.aws_for_fluentbit }

module "aws_for_fluentbit" {
  source         = "./release"
  create         = var.enable_aws_for_fluentbit
  create_release = var.create_kubernetes_resources
  given          = var.aws_for_fluentbit
  chart          = "aws-for-fluent-bit"
  chart_version  = standin.since["1.16.0"] ? "0.1.32" : standin.since["1.8.0"] ? "0.1.30" : standin.since["1.5.0"] ? "0.1.28" : "0.1.24"
  set            = { "cloudWatch.region" = data.aws_region.current.name, "cloudWatchLogs.region" = data.aws_region.current.name }
  accounts       = { serviceAccount = try(var.aws_for_fluentbit.service_account_name, "aws-for-fluent-bit-sa") }
}

variable "enable_aws_fsx_csi_driver" { default = false }
variable "aws_fsx_csi_driver" { default = {} }
output "aws_fsx_csi_driver" { value = module.aws_fsx_csi_driver }

module "aws_fsx_csi_driver" {
  source         = "./release"
  create         = var.enable_aws_fsx_csi_driver
  create_release = var.create_kubernetes_resources
  given          = var.aws_fsx_csi_driver
  chart          = "aws-fsx-csi-driver"
  chart_version  = standin.since["1.16.0"] ? "1.9.0" : standin.since["1.5.0"] ? "1.7.0" : "1.6.0"
  accounts = {
    "controller.serviceAccount" = try(var.aws_fsx_csi_driver.controller_service_account_name, "aws-fsx-csi-controller-sa")
    "node.serviceAccount"       = try(var.aws_fsx_csi_driver.node_service_account_name, "aws-fsx-csi-node-sa")
  }
}

variable "enable_aws_gateway_api_controller" { default = false }
variable "aws_gateway_api_controller" { default = {} }
output "aws_gateway_api_controller" { value = module.aws_gateway_api_controller }

module "aws_gateway_api_controller" {
  source         = "./release"
  create         = var.enable_aws_gateway_api_controller
  create_release = var.create_kubernetes_resources
  given          = var.aws_gateway_api_controller
  chart          = "aws-gateway-controller-chart"
  chart_version  = standin.since["1.16.0"] ? "v0.0.18" : standin.since["1.8.0"] ? "v0.0.16" : standin.since["1.5.0"] ? "v0.0.15" : "v0.0.12"
  namespace      = "aws-application-networking-system"
  set            = { awsRegion = data.aws_region.current.name, awsAccountId = data.aws_caller_identity.current.account_id }
  name           = "aws-gateway-api-controller"
  accounts       = { serviceAccount = try(var.aws_gateway_api_controller.service_account_name, "gateway-api-controller") }
}

variable "enable_aws_load_balancer_controller" { default = false }
variable "aws_load_balancer_controller" { default = {} }
output "aws_load_balancer_controller" { value = module.aws_load_balancer_controller }

module "aws_load_balancer_controller" {
  source         = "./release"
  create         = var.enable_aws_load_balancer_controller
  create_release = var.create_kubernetes_resources
  given          = var.aws_load_balancer_controller
  chart          = "aws-load-balancer-controller"
  chart_version  = standin.since["1.16.0"] ? "1.7.1" : standin.since["1.6.0"] ? "1.6.0" : standin.since["1.5.0"] ? "1.5.5" : "1.4.8"
  set            = { clusterName = var.cluster_name }
  accounts       = { serviceAccount = try(var.aws_load_balancer_controller.service_account_name, "aws-load-balancer-controller-sa") }
}

variable "enable_aws_node_termination_handler" { default = false }
variable "aws_node_termination_handler" { default = {} }
output "aws_node_termination_handler" { value = module.aws_node_termination_handler }

module "aws_node_termination_handler" {
  source         = "./release"
  create         = var.enable_aws_node_termination_handler
  create_release = var.create_kubernetes_resources
  given          = var.aws_node_termination_handler
  chart          = "aws-node-termination-handler"
  chart_version  = "0.21.0"
  namespace      = "aws-node-termination-handler"
  set            = { awsRegion = data.aws_region.current.name, enableSqsTerminationDraining = true }
  accounts       = { serviceAccount = try(var.aws_node_termination_handler.service_account_name, "aws-node-termination-handler-sa") }
}

variable "enable_aws_privateca_issuer" { default = false }
variable "aws_privateca_issuer" { default = {} }
output "aws_privateca_issuer" { value = module.aws_privateca_issuer }

module "aws_privateca_issuer" {
  source         = "./release"
  create         = var.enable_aws_privateca_issuer
  create_release = var.create_kubernetes_resources
  given          = var.aws_privateca_issuer
  chart          = "aws-privateca-issuer"
  chart_version  = standin.since["1.16.0"] ? "v1.2.7" : "v1.2.5"
  namespace      = "cert-manager"
  accounts       = { serviceAccount = try(var.aws_privateca_issuer.service_account_name, "aws-privateca-issuer-sa") }
}

variable "enable_cert_manager" { default = false }
variable "cert_manager" { default = {} }
output "cert_manager" { value = module.cert_manager }

module "cert_manager" {
  source         = "./release"
  create         = var.enable_cert_manager
  create_release = var.create_kubernetes_resources
  given          = var.cert_manager
  chart          = "cert-manager"
  chart_version  = standin.since["1.16.0"] ? "v1.14.3" : standin.since["1.5.0"] ? "v1.12.3" : "v1.11.1"
  namespace      = "cert-manager"
  may_have_role  = length(var.cert_manager_route53_hosted_zone_arns) > 0
  accounts       = { serviceAccount = try(var.cert_manager.service_account_name, "cert-manager") }
}

variable "enable_cluster_autoscaler" { default = false }
variable "cluster_autoscaler" { default = {} }
output "cluster_autoscaler" { value = module.cluster_autoscaler }

module "cluster_autoscaler" {
  source         = "./release"
  create         = var.enable_cluster_autoscaler
  create_release = var.create_kubernetes_resources
  given          = var.cluster_autoscaler
  chart          = "cluster-autoscaler"
  chart_version  = standin.since["1.16.0"] ? "9.35.0" : standin.since["1.5.0"] ? "9.29.1" : "9.29.0"
  accounts       = { "rbac.serviceAccount" = try(var.cluster_autoscaler.service_account_name, "cluster-autoscaler-sa") }

  # The module adds a patch number to the tag.
  set = {
    awsRegion                   = data.aws_region.current.name
    "autoDiscovery.clusterName" = var.cluster_name
    "image.tag"                 = try(var.cluster_autoscaler.image_tag_override, "v${var.cluster_version}")
  }
}

variable "enable_external_dns" { default = false }
variable "external_dns" { default = {} }
output "external_dns" { value = module.external_dns }

module "external_dns" {
  source         = "./release"
  create         = var.enable_external_dns
  create_release = var.create_kubernetes_resources
  given          = var.external_dns
  chart          = "external-dns"
  chart_version  = standin.since["1.16.0"] ? "1.14.3" : standin.since["1.5.0"] ? "1.13.0" : "1.12.2"
  namespace      = "external-dns"
  values         = ["provider: aws"]
  may_have_role  = length(var.external_dns_route53_zone_arns) > 0
  accounts       = { serviceAccount = try(var.external_dns.service_account_name, "external-dns-sa") }
}

variable "enable_external_secrets" { default = false }
variable "external_secrets" { default = {} }
output "external_secrets" { value = module.external_secrets }

module "external_secrets" {
  source         = "./release"
  create         = var.enable_external_secrets
  create_release = var.create_kubernetes_resources
  given          = var.external_secrets
  chart          = "external-secrets"
  chart_version  = standin.since["1.16.0"] ? "0.9.13" : standin.since["1.5.0"] ? "0.9.1" : "0.8.1"
  namespace      = "external-secrets"
  accounts       = { serviceAccount = try(var.external_secrets.service_account_name, "external-secrets-sa") }
}

variable "enable_karpenter" { default = false }
variable "karpenter" { default = {} }

module "karpenter" {
  source         = "./release"
  create         = var.enable_karpenter
  create_release = var.create_kubernetes_resources
  given          = var.karpenter
  chart          = "karpenter"
  chart_version  = standin.since["1.16.4"] ? "0.37.0" : standin.since["1.16.0"] ? "0.35.0" : standin.since["1.10.0"] ? "v0.32.1" : standin.since["1.7.2"] ? "v0.30.0" : standin.since["1.5.0"] ? "v0.29.2" : "v0.27.2"
  namespace      = "karpenter"
  set            = { "settings.clusterName" = var.cluster_name }
  accounts       = { serviceAccount = try(var.karpenter.service_account_name, "karpenter") }
}

variable "enable_metrics_server" { default = false }
variable "metrics_server" { default = {} }
output "metrics_server" { value = module.metrics_server }

module "metrics_server" {
  source         = "./release"
  create         = var.enable_metrics_server
  create_release = var.create_kubernetes_resources
  given          = var.metrics_server
  chart          = "metrics-server"
  chart_version  = standin.since["1.16.0"] ? "3.12.0" : standin.since["1.5.0"] ? "3.11.0" : "3.10.0"
}

variable "enable_secrets_store_csi_driver_provider_aws" { default = false }
variable "secrets_store_csi_driver_provider_aws" { default = {} }
output "secrets_store_csi_driver_provider_aws" { value = module.secrets_store_csi_driver_provider_aws }

module "secrets_store_csi_driver_provider_aws" {
  source         = "./release"
  create         = var.enable_secrets_store_csi_driver_provider_aws
  create_release = var.create_kubernetes_resources
  given          = var.secrets_store_csi_driver_provider_aws
  chart          = "secrets-store-csi-driver-provider-aws"
  chart_version  = standin.since["1.16.0"] ? "0.3.6" : standin.since["1.5.0"] ? "0.3.4" : "0.3.2"
}

variable "enable_velero" { default = false }
variable "velero" { default = {} }
output "velero" { value = module.velero }

module "velero" {
  source         = "./release"
  create         = var.enable_velero
  create_release = var.create_kubernetes_resources
  given          = var.velero
  chart          = "velero"
  chart_version  = standin.since["1.5.0"] ? "3.2.0" : "3.1.6"
  namespace      = "velero"
  set            = { "configuration.provider" = "aws", "configuration.backupStorageLocation.config.region" = data.aws_region.current.name, "credentials.useSecret" = false }
  accounts       = { "serviceAccount.server" = try(var.velero.service_account_name, "velero-server") }
}
