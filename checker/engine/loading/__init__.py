"""Finds and opens what a run checks: plans, roots, Terragrunt units, manifests and observations."""
