"""Terraform's built-in functions. Each module declares its family in `signature.FUNCTIONS` when it is imported."""
