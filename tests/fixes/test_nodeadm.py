"""A call of bootstrap.sh becomes a NodeConfig, wherever the user data is written, and no other line is lost."""

import json
from textwrap import indent

import pytest
from support import AL2, cluster, group
from support.cures import cure
from support.user_data import IMAGE, heredoc, nodes, started_with

CALL = "/etc/eks/bootstrap.sh"
TUNING = "sysctl -w vm.max_map_count=262144"
CLUSTER = {"name": "shop", "apiServerEndpoint": "UNKNOWN", "certificateAuthority": "UNKNOWN", "cidr": "UNKNOWN"}
LABELS = {"flags": ["--node-labels=team=shop"]}
SCRIPT = f"#!/bin/bash\n{TUNING}\n{CALL} shop \\\n  --kubelet-extra-args '--node-labels=team=shop'\necho done\n"
REST = f"#!/bin/bash\n{TUNING}\necho done"
HEAD = 'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n'
ARCHIVE = f"{HEAD}--B\nContent-Type: text/x-shellscript\n\n{SCRIPT}\n--B--\n"
CONFIG = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: shop\n"


def encoded(text):
    return f"base64encode({heredoc(text)})"


def nodeadm_fix(project):
    (only,) = (fix for each in project.check()["findings"] for fix in each["fixes"] if fix["strategy"] == "nodeadm")
    return only


PLACES = {
    "heredoc": (encoded(SCRIPT), ""),
    "heredoc without a margin": ("base64encode(local.script)", f"locals {{\n  script = <<EOF\n{SCRIPT}EOF\n}}"),
    "quoted": (f"base64encode({json.dumps(SCRIPT)})", ""),
    "archive": (encoded(ARCHIVE), ""),
    "template file": ('base64encode(templatefile("script.sh", {}))', ""),
    "template variables": ('base64encode(templatefile("script.sh", local.all))', "locals {\n  all = { a = 1 }\n}"),
    "plain file": ('filebase64("script.sh")', ""),
    "template_file": (
        "base64encode(data.template_file.script.rendered)",
        'data "template_file" "script" {\n  template = file("script.sh")\n  vars = {\n    a = 1\n  }\n}',
    ),
    "cloudinit_config": (
        "data.cloudinit_config.nodes.rendered",
        'data "cloudinit_config" "nodes" {\n  part {\n    content_type = "text/x-shellscript"\n'
        '    content      = file("script.sh")\n  }\n}',
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_the_call_is_translated_wherever_it_is_written(project, place):
    user_data, more = PLACES[place]
    cure(project.write("main.tf", nodes(user_data)).write("more.tf", more).write("script.sh", SCRIPT))
    assert started_with() == ([{"cluster": CLUSTER, "kubelet": LABELS}], [REST])
    assert "aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr" in str(project.files())


@pytest.mark.parametrize(
    ("lines", "spec"),
    [
        (f"{CALL} shop --use-max-pods true --container-runtime containerd --aws-api-retry-attempts 3", {}),
        (f"{CALL} shop --use-max-pods false", {"kubelet": {"config": {"maxPods": 110}}}),
        (
            f"{CALL} shop --use-max-pods false --kubelet-extra-args '--max-pods 58'",
            {"kubelet": {"flags": ["--max-pods=58"]}},
        ),
        (
            f"{CALL} --dns-cluster-ip 1.1.1.1,2.2.2.2 shop",
            {"kubelet": {"config": {"clusterDNS": ["1.1.1.1", "2.2.2.2"]}}},
        ),
        (f"{CALL} shop --local-disks raid0", {"instance": {"localStorage": {"strategy": "RAID0"}}}),
        (f"export KUBELET_EXTRA_ARGS=--node-labels=team=shop\n{CALL} shop", {"kubelet": LABELS}),
        (f"KUBELET_EXTRA_ARGS=--node-labels=team=shop {CALL} shop", {"kubelet": LABELS}),
        (f'{CALL} shop --b64-cluster-ca "$(aws eks describe-cluster)" --apiserver-endpoint $URL', {}),
        (
            f'cat > /tmp/c.toml <<\'EOF\'\nversion = 2\nsandbox_image = "SANDBOX_IMAGE"\nroot = "/data"\nEOF\n'
            f"{CALL} shop --containerd-config-file /tmp/c.toml",
            {"containerd": {"config": 'version = 2\nroot = "/data"\n'}},
        ),
    ],
)
def test_each_flag_becomes_its_field(project, lines, spec):
    cure(project.write("main.tf", nodes(encoded(f"#!/bin/bash\nset -ex\n{lines}"))))
    assert started_with() == ([{"cluster": CLUSTER, **spec}], [])


def test_an_ipv6_cluster_gives_its_ipv6_range(project):
    project.write("main.tf", nodes(encoded(f"#!/bin/bash\n{CALL} shop --ip-family ipv6")))
    assert "service_ipv6_cidr" in cure(project)["main.tf"]


def test_interpolations_directives_and_escapes_stay_as_they_are(project):
    script = f"""
        #!/bin/bash
        URL=${{var.url}}
        %{{ for name in ["a", "b"] ~}}
        mkdir -p "$${{HOME}}/${{name}}"
        %{{ endfor ~}}
        {CALL} ${{aws_eks_cluster.main.name}} --apiserver-endpoint $URL \\
          --kubelet-extra-args "--node-labels=t=${{var.team}}"
    """
    variables = 'variable "team" {\n  default = "a"\n}\nvariable "url" {\n  default = "https://a"\n}'
    text = cure(project.write("main.tf", nodes(encoded(script))).write("variables.tf", variables))["main.tf"]
    (spec,), (rest,) = started_with()
    assert ("t=${var.team}" in text, 'apiServerEndpoint: "${var.url}"' in text) == (True, True)
    assert (spec["kubelet"], rest.count('mkdir -p "${HOME}/')) == ({"flags": ["--node-labels=t=a"]}, 2)


def test_a_plain_file_that_becomes_a_template_keeps_its_shell_variables(project):
    project.write("main.tf", nodes('filebase64("script.sh")'))
    cure(project.write("script.sh", f'#!/bin/bash\necho "${{HOME}}"\n{CALL} shop'))
    assert started_with()[1] == ['#!/bin/bash\necho "${HOME}"']


def test_windows_line_ends_stay(project):
    project.write("main.tf", nodes(encoded(SCRIPT)).replace("\n", "\r\n").encode())
    text = cure(project)["main.tf"]
    assert text.count("\n") == text.count("\r\n")


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        (
            f'{CALL} shop --kubelet-extra-args "--node-labels=id=$(hostname)"',
            "--kubelet-extra-args is computed by the shell",
        ),
        (f"{CALL} shop --container-runtime dockerd", "--container-runtime has a value with no equivalent"),
        (f"{CALL} shop --mount-bpf-fs false", "--mount-bpf-fs has a value with no equivalent"),
        (f"{CALL} shop --containerd-config-file /opt/c.toml", "names a file that hopcheck cannot read"),
        (f"{CALL} shop --kubelet-extra-args --reserved-cpus=0", "--reserved-cpus"),
        (f"{CALL} shop --use-max-pods=false", "does not read --use-max-pods when `=` follows it"),
        (f"{CALL} shop $(cat /opt/flags)", "computed by the shell"),
        (f"{CALL} shop && touch /joined", "depends on the commands around it"),
        (f"sed -i s/a/b/ {CALL}\n{CALL} shop", "edits bootstrap.sh"),
    ],
)
def test_what_cannot_be_translated_gets_a_snippet_and_no_half_patch(project, lines, left):
    script = f"#!/bin/bash\nTOKEN=hunter2\n{lines}".replace(" shop", " shop --local-disks mount")
    fix = nodeadm_fix(project.write("main.tf", nodes(encoded(script))))
    assert (fix["patch"], left in fix["no_patch_reason"], left in fix["snippet"]) == (None, True, True)
    assert ("strategy: Mount" in fix["snippet"], "hunter2" in str(fix)) == (True, False)


def test_flags_that_come_with_the_name_are_not_lost(project):
    project.write("main.tf", nodes(encoded(f"#!/bin/bash\n{CALL} ${{local.all}}")))
    project.write("locals.tf", 'locals {\n  all = "shop --use-max-pods false"\n}')
    assert "computed by Terraform" in nodeadm_fix(project)["no_patch_reason"]


def test_a_variable_of_the_scripts_own_is_kept(project):
    script = "#!/bin/bash\nexport CLUSTER_ID=7\n/opt/agent"
    cure(project.write("main.tf", nodes(encoded(script))))
    assert started_with() == ([{"cluster": CLUSTER}], [script])


def test_it_says_that_scripts_now_run_before_kubelet(project):
    assert any(
        "before kubelet" in cost for cost in nodeadm_fix(project.write("main.tf", nodes(encoded(SCRIPT))))["costs"]
    )


def test_beside_the_node_config_of_eks_settings_are_flags(project):
    archive = ARCHIVE.replace("shop \\", "shop --use-max-pods false --apiserver-endpoint https://a \\")
    cure(project.write("main.tf", nodes(encoded(archive), own_image=False)), "--strategy", "nodeadm")
    assert started_with() == ([{"kubelet": {"flags": ["--max-pods=110", *LABELS["flags"]]}}], [REST])


def test_a_bare_script_is_wrapped_for_eks(project):
    cure(project.write("main.tf", nodes(encoded(REST), own_image=False)))
    assert started_with() == ([], [REST])


@pytest.mark.parametrize(
    "user_data",
    [
        None,
        encoded(CONFIG),
        encoded(f"{HEAD}--B\nContent-Type: application/node.eks.aws\n\n{CONFIG}\n--B--"),
        encoded(f"{HEAD}--B\nContent-Type: application/node.eks.aws\n{CONFIG}"),
        encoded(f"{HEAD}--B\nContent-Type: text/plain\n\n{CONFIG}\n--B--"),
    ],
    ids=["no user data", "bare", "in an archive", "broken archive", "wrong type"],
)
def test_a_node_config_gets_what_it_lacks(project, user_data):
    cure(project.write("main.tf", nodes(user_data)))
    assert started_with() == ([{"cluster": CLUSTER}], [])


def test_a_child_module_is_passed_the_details_of_the_cluster(project):
    call = 'module "nodes" {\n  source = "./nodes"\n  cluster_name = aws_eks_cluster.main.name\n}'
    child = nodes(encoded(SCRIPT)).removeprefix(cluster()).replace("aws_eks_cluster.main.name", "var.cluster_name")
    child = child.replace("aws_iam_role.node.arn", '"arn"')
    files = cure(project.write("main.tf", cluster(), call).write("nodes/main.tf", 'variable "cluster_name" {}', child))
    assert ("aws_eks_cluster.main.endpoint" in files["main.tf"], 'data "aws_eks' in files["nodes/main.tf"]) == (
        True,
        False,
    )


def test_a_script_that_al2_nodes_share_is_left_alone(project):
    old = IMAGE.replace('"image"', '"old"').replace("amazon-linux-2023/x86_64/standard", "amazon-linux-2")
    template = 'resource "aws_launch_template" "old" {\n  image_id = data.aws_ssm_parameter.old.value\n'
    template += '  user_data = base64encode(file("script.sh"))\n}'
    project.write("main.tf", nodes('filebase64("script.sh")'), old, template, group("old", ami=None, template="old"))
    fix = nodeadm_fix(project.write("script.sh", SCRIPT))
    assert (fix["patch"], "aws_eks_node_group.old shares this user data" in fix["no_patch_reason"]) == (None, True)


def node_class(user_data, family="amiSelectorTerms:\n    - alias: al2023@latest"):
    head = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: main\nspec:\n"
    tail = "  metadataOptions:\n    httpPutResponseHopLimit: 2\n"
    return f"{head}  {family}\n  userData: |\n{indent(user_data, '    ')}{tail}"


@pytest.mark.parametrize("carrier", ["", "{heredoc}", 'templatefile("class.tftpl", {{}})'])
def test_a_karpenter_class_keeps_its_startup_taint(project, carrier):
    text = node_class(SCRIPT.replace("team=shop", "team=shop --register-with-taints=a=b:NoSchedule"))
    project.write("main.tf", cluster()).write(
        "class.tftpl" if carrier else "class.yaml", text if "{h" not in carrier else ""
    )
    if carrier:
        project.write(
            "class.tf", f'resource "kubectl_manifest" "c" {{\n  yaml_body = {carrier.format(heredoc=heredoc(text))}\n}}'
        )
    cure(project, "--strategy", "nodeadm")
    taints = "--register-with-taints=a=b:NoSchedule,karpenter.sh/unregistered:NoExecute"
    assert started_with() == ([{"kubelet": {"flags": [*LABELS["flags"], taints]}}], [REST])


def test_a_karpenter_class_is_told_the_family_of_its_image(project):
    family = "amiFamily: AL2\n  amiSelectorTerms:\n    - name: amazon-eks-node-al2023-x86_64-standard-*"
    assert "amiFamily: AL2023" in cure(project.write("class.yaml", node_class(REST + "\n", family)))["class.yaml"]


@pytest.mark.parametrize("line", ["apiVersion: node.eks.aws/v1alpha1\n", "kind: NodeConfig\n"])
def test_a_node_config_gets_the_line_that_it_lacks(project, line):
    changed = cure(project.write("class.yaml", node_class(CONFIG.replace(line, ""))))
    assert changed["class.yaml"] == node_class(CONFIG)


def test_a_cloud_config_is_wrapped_for_karpenter(project):
    cure(project.write("main.tf", cluster()).write("class.yaml", node_class("#cloud-config\npackages: [jq]\n")))
    assert started_with() == ([], ["#cloud-config\npackages: [jq]"])


def test_al2_nodes_get_no_node_config(project):
    project.write("main.tf", nodes(encoded(REST), own_image=False).replace("AL2023_x86_64_STANDARD", AL2))
    cure(project)
    assert started_with() == ([], [REST])


@pytest.mark.parametrize(("addresses", "is_patched"), [("", False), ("1.1.1.1,2.2.2.2", False), ("1.1.1.1", True)])
def test_a_dns_address_from_terraform_must_be_just_one(project, addresses, is_patched):
    project.write("main.tf", nodes(encoded(f'#!/bin/bash\n{CALL} shop --dns-cluster-ip "${{var.dns}}"')))
    project.write("variables.tf", f'variable "dns" {{\n  default = "{addresses}"\n}}')
    assert bool(project.run("fix").stdout) == is_patched
