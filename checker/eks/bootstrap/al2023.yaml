# What AL2023 does otherwise than AL2. None of it was observed on AWS.

# Read in awslabs/amazon-eks-ami, branches main and al2. The EKS User Guide documents that Docker is gone, and users
# report it of amazon-linux-extras.
removed:
  - name: /etc/kubernetes/kubelet/kubelet-config.json
    pattern: /etc/kubernetes/kubelet/kubelet-config\.json
    unless: kubelet/config\.json
    advice: set kubelet.config in a NodeConfig
  - name: KUBELET_EXTRA_ARGS in a systemd unit
    pattern: Environment=[\\"' ]*(KUBELET_EXTRA_ARGS)=
    unless: ExecStart=
    advice: set kubelet.flags in a NodeConfig
  - name: KUBELET_ARGS in a systemd unit
    pattern: Environment=[\\"' ]*(KUBELET_ARGS)=
    unless: ExecStart=
    advice: set kubelet.flags in a NodeConfig
  - name: /etc/eks/containerd/containerd-config.toml
    pattern: /etc/eks/containerd/containerd-config\.toml
    advice: set containerd.config in a NodeConfig
  - name: /etc/containerd/config.d
    pattern: /etc/containerd/config\.d\b
    unless: \bimports\s*=
    advice: nothing imports this folder; set containerd.config in a NodeConfig
  - name: /etc/eks/max-pods-calculator.sh
    pattern: /etc/eks/max-pods-calculator\.sh
    unless: //\S{1,300}/max-pods-calculator\.sh
    advice: set kubelet.maxPodsExpression in a NodeConfig
  - name: /etc/eks/eni-max-pods.txt
    pattern: /etc/eks/eni-max-pods\.txt
    unless: //\S{1,300}/eni-max-pods\.txt
    advice: set kubelet.maxPodsExpression in a NodeConfig
  - name: /etc/eks/get-ecr-uri.sh
    pattern: /etc/eks/get-ecr-uri\.sh
    advice: write the registry's address out
  - name: /etc/docker/daemon.json
    pattern: /etc/docker/daemon\.json
    unless: install\b.{0,300}\bdocker
    advice: the nodes run containerd; set containerd.config in a NodeConfig
  - name: the docker service
    pattern: (?:systemctl[ \w-]{1,40}|service) (docker)\b
    unless: install\b.{0,300}\bdocker
    advice: the nodes run containerd
  - name: docker
    unless: install\b.{0,300}\bdocker
    advice: use nerdctl or ctr
  - name: crictl
    unless: cri-tools|crictl-v?[\d$]|/bin/crictl
    advice: install cri-tools first, or use nerdctl
  - name: amazon-linux-extras
    is_of_os: true
    advice: install the package with dnf

# Settings that bootstrap.sh takes from its environment, from its source.
bootstrap_variables:
  [API_RETRY_ATTEMPTS, CONTAINERD_CONFIG_FILE, DNS_CLUSTER_IP, KUBELET_EXTRA_ARGS, LOCAL_DISKS, SERVICE_IPV4_CIDR,
   SERVICE_IPV6_CIDR, USE_MAX_PODS]

# The arguments that modules write into user data, from the source of terraform-aws-modules/eks 18 to 21 and of
# cloudposse/eks-node-group 3. Whether one is dropped is seen in the user data itself; this table only says why.
# `families` are those for which somebody who writes the argument may mean it.
arguments:
  pre_bootstrap_user_data:
    families: [AL2, AL2023, Windows]
    instead: move it to cloudinit_pre_nodeadm, as a part of type text/x-shellscript
  bootstrap_extra_args:
    families: [AL2, AL2023, Bottlerocket, Windows]
    instead: move its settings to a NodeConfig in cloudinit_pre_nodeadm
    needs_bootstrap: true
    while_off: EKS calls the bootstrap script itself; set ami_id and enable_bootstrap_user_data to take that over
  post_bootstrap_user_data:
    families: [AL2, AL2023, Windows]
    instead: move it to cloudinit_pre_nodeadm; no script runs after kubelet starts
    needs_bootstrap: true
    while_off: move it to pre_bootstrap_user_data, or set ami_id and enable_bootstrap_user_data
  cloudinit_pre_nodeadm:
    families: [AL2023]
    since: 20.8.4
  cloudinit_post_nodeadm:
    families: [AL2023]
    since: 20.8.4
    needs_bootstrap: true
    while_off: move its parts to cloudinit_pre_nodeadm
  before_cluster_joining_userdata:
    families: [AL2, AL2023, Windows]
  kubelet_additional_options:
    families: [AL2, AL2023, Windows]
  bootstrap_additional_options:
    families: [AL2, AL2023, Windows]
    instead: use kubelet_additional_options, or a NodeConfig in userdata_override_base64
    is_refused: true
  after_cluster_joining_userdata:
    families: [AL2, AL2023, Windows]
    instead: move it to before_cluster_joining_userdata; no script runs after kubelet starts
    is_refused: true
