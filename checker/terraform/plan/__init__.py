"""Plans and states from `terraform show -json`."""
