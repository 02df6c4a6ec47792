"""Terraform plans, states and source, as one graph of resources."""
