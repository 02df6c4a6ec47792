"""hopcheck: which pods lose the EC2 metadata service, why, and the patch that prevents it."""
