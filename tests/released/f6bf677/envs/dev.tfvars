stage    = "dev"
ami_type = "BOTTLEROCKET_x86_64"
