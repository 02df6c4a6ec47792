version: 1
id: user-data-hazard
title: The user data does something that may fail on these nodes
severity: warning
select: $.nodes[?(@.user_data_hazard)]
explain: user_data_hazard
affects: hazards
message: "{summary.user_data_hazard}"
description: |
  A failed script does not stop an AL2023 node from joining, so these faults tend to show long after the change.
  hopcheck reads scripts and never runs them, which is why this is only a warning.

  ## Example

  ```yaml
  userData: |
    #!/bin/bash
    amazon-linux-extras install -y epel
  ```

  ## Remedy

  | Hazard | Instead |
  |---|---|
  | `kubelet-config.json`, or `KUBELET_EXTRA_ARGS` in a systemd unit | `kubelet.config` and `kubelet.flags` in a NodeConfig |
  | `containerd-config.toml`, or `/etc/containerd/config.d` | `containerd.config` |
  | `max-pods-calculator.sh` or `eni-max-pods.txt` | `kubelet.maxPodsExpression` |
  | `amazon-linux-extras`, Docker, `crictl` or `get-ecr-uri.sh` | `dnf` and `nerdctl`, or install what you need |
  | Emptying or mounting over `/var/lib/containerd` | Copy its contents first; it holds the pause image |
  | A request to IMDS without a token, where tokens are required | Get a token first |
  | The VPC's range as `cidr` | The cluster's `service_ipv4_cidr` |
  | A proxy that only a script sets | `instance.environment` |
  | A second `nodeadm init` | A file in `/etc/eks/nodeadm.d/` |
  | A script part with no `#!` line | Add one |
  | A broken MIME archive, where EKS or Karpenter adds a part | A sound archive |
  | `amiFamily: Custom` without the taint `karpenter.sh/unregistered` | Register it |
