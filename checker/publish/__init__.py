"""Posts a result on a GitHub pull request or a GitLab merge request."""
