"""Moves the calls of terraform-aws-modules/eks from version 20 to 21. Start reading at `rewrite.py`."""
