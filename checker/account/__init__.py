"""Evidence from the user's AWS account. Only `collector.py` talks to AWS, and only `hopcheck observe` imports it."""
