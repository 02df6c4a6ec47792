"""Terraform source, evaluated on demand."""
