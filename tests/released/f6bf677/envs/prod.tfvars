stage    = "prod"
ami_type = "AL2023_x86_64_STANDARD"
