# cloudposse/label/null. It holds no nodes, but Cloud Posse's modules are switched on and named through it.

variable "enabled" { default = null }
variable "namespace" { default = null }
variable "tenant" { default = null }
variable "environment" { default = null }
variable "stage" { default = null }
variable "name" { default = null }
variable "delimiter" { default = null }
variable "label_order" { default = null }
variable "regex_replace_chars" { default = null }
variable "label_value_case" { default = null }
variable "id_length_limit" { default = null }
variable "context" {
  default  = {}
  nullable = false
}
variable "attributes" {
  default  = []
  nullable = false
}

variable "unusual_id" {
  description = "Never passed, so an id that is shortened or not in lower case is unknown."
}

locals {
  context = {
    enabled             = var.enabled != null ? var.enabled : try(var.context.enabled, true)
    namespace           = var.namespace != null ? var.namespace : try(var.context.namespace, null)
    tenant              = var.tenant != null ? var.tenant : try(var.context.tenant, null)
    environment         = var.environment != null ? var.environment : try(var.context.environment, null)
    stage               = var.stage != null ? var.stage : try(var.context.stage, null)
    name                = var.name != null ? var.name : try(var.context.name, null)
    delimiter           = var.delimiter != null ? var.delimiter : try(var.context.delimiter, null)
    label_order         = var.label_order != null ? var.label_order : try(var.context.label_order, null)
    regex_replace_chars = var.regex_replace_chars != null ? var.regex_replace_chars : try(var.context.regex_replace_chars, null)
    label_value_case    = var.label_value_case != null ? var.label_value_case : try(var.context.label_value_case, null)
    id_length_limit     = var.id_length_limit != null ? var.id_length_limit : try(var.context.id_length_limit, null)
    attributes          = distinct(compact(concat(try(coalesce(var.context.attributes), []), var.attributes)))
  }

  delimiter = local.context.delimiter != null ? local.context.delimiter : "-"
  order     = try(coalescelist(local.context.label_order), ["namespace", "environment", "stage", "name", "attributes"])
  words     = compact(flatten([for part in local.order : local.context[part]]))
  unwanted  = coalesce(local.context.regex_replace_chars, "/[^-a-zA-Z0-9]/")
  id        = join(local.delimiter, [for word in local.words : lower(replace(word, local.unwanted, ""))])
  limit     = coalesce(local.context.id_length_limit, 0)
  usual     = coalesce(local.context.label_value_case, "lower") == "lower" && (local.limit == 0 || length(local.id) <= local.limit)
}

output "enabled" { value = local.context.enabled }
output "context" { value = local.context }
output "id" { value = !local.context.enabled ? "" : local.usual ? local.id : var.unusual_id }
