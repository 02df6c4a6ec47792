"""Finds and opens what a run checks: plans, roots, Terragrunt units, manifests and observations."""

UNIT_PLAN = "tfplan.json"
"""The name under which `terragrunt --json-out-dir` writes each unit's plan."""
NAME_PLAN_FOLDER = "name the folder in which the plan was made"
