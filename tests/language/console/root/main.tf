# What the recorded expressions refer to.

variable "groups" {
  type = map(object({
    size = optional(number, 2)
    ami  = optional(string)
    options = optional(object({
      hops   = optional(number, 1)
      tokens = optional(string, "required")
    }), {})
    taints = optional(list(object({ key = string, effect = optional(string, "NO_SCHEDULE") })))
  }))
  default = {
    plain   = {}
    nulls   = { size = null, options = null }
    full    = { size = "3", ami = 5, options = { hops = 2 }, taints = [{ key = "a" }], dropped = true }
    partial = { options = { tokens = null } }
  }
}

variable "mixed" {
  type    = map(any)
  default = { a = 1, b = "two", c = true }
}

variable "ragged" {
  type    = map(any)
  default = { a = { x = 1 }, b = { y = "2", z = 3 } }
}

variable "nested" {
  type    = list(object({ name = string, extra = optional(any) }))
  default = [{ name = "a", extra = 1 }, { name = "b", extra = "x" }]
}

variable "bare" {
  type    = list(any)
  default = [1, "a"]
}

variable "empty" {
  type    = list(string)
  default = []
}

locals {
  people = [{ name = "a", team = "x", tags = ["p", "q"] }, { name = "b", team = "y", tags = ["r"] }, { name = "c", team = "x", tags = ["s"] }]
  greet  = "Hello, $${name}!"

  heredoc = <<EOT
one ${1 + 1}
  two $${kept} \n
EOT

  indented = <<-EOT
    items:
    %{~for person in local.people}
      - ${person.name}
    %{~endfor}
    done: true
  EOT
}
