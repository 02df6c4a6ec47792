"""Settings with which kubelet, nodeadm or Bottlerocket does not start, or that they ignore."""

import base64

import pytest
from support import AL2, AL2023, cluster, group, template
from support.bootstrap import (
    DROPPED,
    HEAD,
    JOIN,
    PARTIAL,
    WHOLE,
    eks,
    eksctl,
    faults,
    mime,
    node_class,
    nodes,
    pointed_at,
    script,
)
from support.git import start_change
from support.plans import GROUP, change, plan

CONFLICT, BOTTLEROCKET = "launch-template-conflict", "BOTTLEROCKET_x86_64"
ROLE = "node-role.kubernetes.io/worker"


def flags(*given):
    return mime(HEAD + "spec:\n  kubelet:\n    flags:\n" + "".join(f"      - {flag}\n" for flag in given))


def call(arguments):
    return script(f"/etc/eks/bootstrap.sh shop --container-runtime containerd --kubelet-extra-args '{arguments}'")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (nodes(flags(f"--node-labels=team=shop,{ROLE}=true")), ROLE),
        (nodes(flags("--node-labels=kubernetes.io/lifecycle=spot")), "kubernetes.io/lifecycle"),
        (nodes(call(f"--v=2 --node-labels {ROLE}="), image="AL2"), ROLE),
        (nodes(f'[settings.kubernetes.node-labels]\n"{ROLE}" = "yes"', ami=BOTTLEROCKET), ROLE),
        (eks("20.37.2", f'labels = {{ "{ROLE}" = "yes" }}'), '"yes"'),
        (nodes(flags("--keep-terminated-pod-volumes")), "--keep-terminated-pod-volumes"),
        (nodes(call("--container-runtime=remote"), image="AL2"), "--container-runtime"),
        (nodes(flags("--feature-gates=A=true,CSIMigrationAWS=true")), "CSIMigrationAWS"),
        (nodes(mime(HEAD + "spec: {kubelet: {config: {featureGates: {CSIMigrationAWS: true}}}}")), "CSIMigrationAWS"),
    ],
)
def test_what_kubelet_refuses(project, text, word):
    report = project.write("main.tf", text).check()
    assert (report.finding(JOIN)["severity"], pointed_at(project, report, JOIN)) == ("error", word)


@pytest.mark.parametrize(
    "text",
    [
        nodes(flags("--node-labels=node.kubernetes.io/lifecycle=spot,topology.kubernetes.io/zone=a,node-role=x")),
        nodes(flags("--node-labels=notk8s.io/a=b", f"--register-with-taints={ROLE}=true:NoSchedule")),
        nodes(flags("--cloud-config=/etc/a", "--container-runtime-endpoint=unix:///a")),
        nodes(flags("--v=2").replace("    flags:", "    # --network-plugin=cni\n    flags:")),
        nodes(call("--v=2"), image="AL2"),
        nodes(mime(script(f"kubectl label node a {ROLE}=true"))),
    ],
)
def test_what_kubelet_takes(project, text):
    assert JOIN not in project.write("main.tf", text).check().rules


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (nodes(flags("--network-plugin=cni", "--v=2")), nodes(flags("--v=2"))),
        (
            nodes(mime(PARTIAL + "    config:\n      featureGates:\n        CSIMigrationAWS: true\n")),
            nodes(mime(PARTIAL)),
        ),
        (nodes(call("--network-plugin=cni --v=2"), image="AL2"), nodes(call("--v=2"), image="AL2")),
    ],
)
def test_a_removed_flag_is_deleted(project, text, left):
    assert project.write("main.tf", text).fix()["main.tf"] == left


def test_each_removed_flag_is_a_finding_of_its_own(project):
    project.write("main.tf", nodes(flags("--network-plugin=cni", "--container-runtime=remote", "--v=2")))
    assert len({each["fingerprint"] for each in project.check()["findings"] if each["rule"] == JOIN}) == 2
    assert project.fix()["main.tf"] == nodes(flags("--v=2"))


def test_a_bump_brings_a_removed_flag_about_in_a_plan(project):
    user_data = base64.b64encode(flags("--cloud-config=/etc/a").encode()).decode()
    own = {"id": "lt-1", "user_data": user_data, "latest_version": 1}
    before = GROUP | {"version": "1.33", "launch_template": [{"id": "lt-1", "version": "1"}]}
    changes = (
        change("aws_launch_template", own, own),
        change("aws_eks_node_group", before, before | {"version": "1.34"}),
    )
    assert project.write("plan.json", plan(*changes)).check("plan.json").finding(JOIN)["introduced"] is True


WRITE = "cat > /etc/eks/nodeadm-config.yaml <<END\n" + WHOLE + "END"


@pytest.mark.parametrize(
    ("line", "image", "severity"),
    [
        ("/usr/bin/nodeadm --config /etc/eks/nodeadm-config.yaml", "AL2023", "error"),
        ("nodeadm config check", "AL2023", "error"),
        ("nodeadm --config /etc/eks/nodeadm-config.yaml", "private", "warning"),
        ("nodeadm config check && nodeadm init", "AL2023", None),
        ('nodeadm "$@"', "AL2023", None),
        ("nodeadm config check; systemctl restart nodeadm-run", "AL2023", None),
        ("nodeadm config check; curl -s https://example.com/join | bash", "AL2023", None),
    ],
)
def test_nodeadm_needs_init(project, line, image, severity):
    report = project.write("main.tf", nodes(script(WRITE, line), image=image)).check()
    assert [each["severity"] for each in report["findings"] if each["rule"] == JOIN] == ([severity] if severity else [])


def test_init_is_patched_in(project):
    project.write("main.tf", nodes(script(WRITE, "nodeadm -c /etc/eks/nodeadm-config.yaml"), image="AL2023"))
    assert b"nodeadm init --config-source file:///etc/eks/nodeadm-config.yaml\n" in project.fix()["main.tf"]


@pytest.mark.parametrize(
    ("body", "home"),
    [
        ("spec:\n  kubelet:\n    maxPods: 58", "spec.kubelet.config"),
        ("spec:\n  flags: [--v=2]", "spec.kubelet"),
        ("spec:\n  kubelet:\n    config:\n      flags: [--v=2]", "spec.kubelet"),
        ("kubelet:\n  flags: [--v=2]", "spec"),
        ("spec:\n  localStorage: {strategy: RAID0}", "spec.instance"),
        ("spec:\n  kubelet:\n    somethingNew: 1\n    config: {kind: KubeletConfiguration, featureGates: {}}", None),
    ],
)
def test_a_key_at_the_wrong_level(project, body, home):
    report = project.write("main.tf", nodes(mime(HEAD + body))).check()
    assert faults(report) == ([DROPPED] if home else [])
    assert not home or report.finding(DROPPED)["caption"] == f"move it under {home}"


def test_a_key_is_moved_down(project):
    project.write("main.tf", nodes(mime(HEAD + "spec:\n  kubelet:\n    maxPods: 58")))
    assert b"  kubelet:\n    config:\n      maxPods: 58\n" in project.fix("--strategy", "edit")["main.tf"]


def test_a_node_config_for_a_group_that_eks_starts_on_al2(project):
    text = nodes(mime(PARTIAL), ami=None).replace(b'"1.31"', b'"1.29"')
    assert "AL2 does not read a NodeConfig" in project.write("main.tf", text).check().says(DROPPED)


def test_a_bare_node_config_is_wrapped(project):
    found = project.write("main.tf", nodes(PARTIAL)).check().finding(CONFLICT)
    assert (found["severity"], found["confidence"]) == ("error", "likely")
    assert b"Content-Type: application/node.eks.aws" in project.fix()["main.tf"]


def volume(device, size):
    return f'block_device_mappings {{\n  device_name = "/dev/{device}"\n  ebs {{\n    volume_size = {size}\n  }}\n}}\n'


@pytest.mark.parametrize(
    ("ami", "volumes", "is_dropped"),
    [
        (BOTTLEROCKET, volume("xvda", 100), True),
        (BOTTLEROCKET, volume("xvda", 4), False),
        (BOTTLEROCKET, volume("xvda", 100) + volume("xvdb", 100), False),
        (AL2023, volume("xvda", 100), False),
    ],
)
def test_the_size_of_bottlerockets_volumes(project, ami, volumes, is_dropped):
    project.write("main.tf", cluster(), group(ami=ami, template="nodes"), template(body=volumes, hops=2))
    assert faults(project.check()) == ([DROPPED] if is_dropped else [])
    assert not is_dropped or b'"/dev/xvdb"' in project.fix("--strategy", "edit")["main.tf"]


@pytest.mark.parametrize(("more", "is_patched"), [("", True), (", encrypted = true", False)])
def test_the_root_volume_of_a_modules_group_keeps_its_encryption(project, more, is_patched):
    mappings = f'block_device_mappings = {{ a = {{ device_name = "/dev/xvda", ebs = {{ volume_size = 99{more} }} }} }}'
    project.write("main.tf", eks("20.37.2", f'ami_type = "{BOTTLEROCKET}"\n{mappings}'))
    assert ("/dev/xvdb" in project.run("fix", "--strategy", "edit").stdout) is is_patched


def test_the_root_volume_of_a_karpenter_class(project):
    mappings = [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "100Gi"}}]
    text = node_class(amiSelectorTerms=[{"alias": "bottlerocket@latest"}], blockDeviceMappings=mappings)
    assert "/dev/xvdb" in project.write("class.json", text).check().says(DROPPED)


@pytest.mark.parametrize(
    ("text", "is_twice"),
    [
        ('[settings.kubernetes]\na = "${var.unknown}"\n[settings.kernel]\n[ settings.kubernetes ]\nb = 1', True),
        ("[settings.kubernetes.node-labels]\n[settings.kubernetes]\n[[settings.a]]\n[[settings.a]]", False),
        ('[settings.kubernetes]\na = """\n[settings.kubernetes]\n"""\n# [settings.kubernetes]', False),
    ],
)
def test_a_table_twice(project, text, is_twice):
    assert (CONFLICT in project.write("main.tf", nodes(text, ami=BOTTLEROCKET)).check().rules) is is_twice


@pytest.mark.parametrize(("second", "is_patched"), [("b = 2", True), ("a = 2", False), ('b = "${var.unknown}"', False)])
def test_two_tables_are_merged(project, second, is_patched):
    first, between = "[settings.kubernetes]\na = 1\n", "[settings.kernel]\nc = 3\n"
    project.write("main.tf", nodes(f"{first}{between}[settings.kubernetes]\n{second}", ami=BOTTLEROCKET))
    if is_patched:
        assert project.fix()["main.tf"] == nodes(f"{first}{second}\n{between}", ami=BOTTLEROCKET)
    else:
        assert project.check().finding(CONFLICT)["fixes"] == []


def test_the_heading_that_the_module_writes_itself_is_dropped(project):
    arguments = f'ami_type = "{BOTTLEROCKET}"\nbootstrap_extra_args = <<EOT\n%smax-pods = 58\nEOT\n'
    project.write("main.tf", eks("20.37.2", arguments % "[settings.kubernetes]\n", kind="self"))
    assert project.fix()["main.tf"] == eks("20.37.2", arguments % "", kind="self")


@pytest.mark.parametrize(
    ("name", "expected"), [("pre_bootstrap_user_data", f"{DROPPED}!"), ("post_bootstrap_user_data", DROPPED)]
)
def test_a_script_that_the_change_edits_and_stops(project, name, expected):
    """The module ignored the second on AL2 as well."""
    start_change(project.write("main.tf", eks("20.37.2", f'ami_type = "{AL2}"\n{name} = "yum install -y mdadm"')))
    project.write("main.tf", eks("20.37.2", f'ami_type = "{AL2023}"\n{name} = "dnf install -y mdadm"'))
    assert faults(project.check("--base", "HEAD")) == [expected]


@pytest.mark.parametrize(
    ("entry", "meant"),
    [('lables = { a = "b" }', "labels"), ("block_device_mappings = { a = { ebs = { size = 90 } } }", "volume_size")],
)
def test_a_short_key_that_the_module_ignores(project, entry, meant):
    assert f"write {meant}" in project.write("main.tf", eks("21.10.1", entry)).check().says(DROPPED)


@pytest.mark.parametrize(
    ("setting", "word"),
    [
        (f"labels: {{{ROLE}: a}}", ROLE),
        ("labels: {node.kubernetes.io/role: a}", None),
        ("kubeletExtraConfig: {featureGates: {DisableCloudProviders: true}}", "DisableCloudProviders"),
        ("kubeletExtraConfig: {featureGates: {DevicePluginCDIDevices: true}}", None),
    ],
)
def test_what_an_eksctl_group_gives_kubelet(project, setting, word):
    report = project.write("cluster.yaml", eksctl(setting, "nodeGroups")).check()
    assert report.rules == ([JOIN] if word else [])
    assert not word or (report.exit_code, pointed_at(project, report, JOIN)) == (1, word)
