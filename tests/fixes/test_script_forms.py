"""Only plain scripts are translated, and real bash says what those ask for.

The scripts run with a bootstrap.sh that only records, and with no program on PATH but a few that touch no network.
"""

import random
import shutil
import subprocess

import pytest
from support import AL2, AL2023, cluster
from support.bootstrap import mime
from support.cures import cure
from support.user_data import heredoc, module, nodes, started_with

from checker.fixes.bootstrap.forms import vocabulary

CALL = "/etc/eks/bootstrap.sh"
ON_AL2 = ("amazon-linux-2023/x86_64/standard", "amazon-linux-2")
BASH = shutil.which("bash")
RECORDER = """#!{bash}
while [ $# -gt 0 ]; do
  case $1 in
    --kubelet-extra-args) KUBELET_EXTRA_ARGS=$2; shift ;;
    --dns-cluster-ip) DNS_CLUSTER_IP=$2; shift ;;
    --*) shift ;;
    *) NAME=${{NAME:-$1}} ;;
  esac
  shift
done
printf '%s\\n' "$NAME" "$KUBELET_EXTRA_ARGS" "$DNS_CLUSTER_IP" >> {record}
"""
BEFORE = [
    "set -euo pipefail",
    "set +x",
    "echo one # a comment",
    "export DNS_CLUSTER_IP=10.0.0.10",
    "USE_MAX_PODS=false",
    "KUBELET_EXTRA_ARGS='--v=3'\nexport KUBELET_EXTRA_ARGS",
    "TEAM=other true",
    "if [[ -n a && $TEAM == shop ]]; then\n  echo two\nfi",
    "for disk in a b; do echo $disk; done",
    'say() {\n  local text=$1\n  echo "$text"\n}\nsay three',
    "cat <<'EOF'\nsource /etc/node.env\nexit\nEOF",
    "[ -d / ] || exit 1",
    "NOW=$(echo four)\necho $NOW",
    "exec 2>&1",
]
CALLS = [
    f"{CALL} shop",
    f'{CALL} "$TEAM" --kubelet-extra-args "--node-labels=team=${{TEAM}} $TAINT"',
    f"{CALL} $FLAGS shop",
    f"{CALL} shop --kubelet-extra-args $TAINT $NOTHING",
    f"{CALL} shop \\\n  --kubelet-extra-args --v=1 \\\n  --kubelet-extra-args '--node-labels=a='$TEAM\" --v=2\"",
    f'KUBELET_EXTRA_ARGS="$TAINT" {CALL} shop',
    f"TEAM_FLAGS=1; echo same line\nbash -x {CALL} shop --dns-cluster-ip 10.0.0.53 2>/dev/null || exit 1",
    f"{CALL} shop --dns-cluster-ip 10.0.0.1,10.0.0.2 2>&1 | tee join.log",
]
AFTER = ["", "echo joined $TEAM", "for each in a b; do echo $each; done", "if [ -d / ]; then echo five; fi", "exit 0"]
VARIABLES = "TEAM=shop\nTAINT=--register-with-taints=$TEAM:NoSchedule\nFLAGS='--dns-cluster-ip 10.0.0.2'\nNOTHING="


def plain_scripts():
    rng = random.Random(1)
    for turn in range(3 * len(BEFORE)):
        first = BEFORE[turn % len(BEFORE)]
        before = dict.fromkeys([first, *rng.sample(BEFORE, 2)])
        yield "\n".join(["#!/bin/bash", VARIABLES, *before, CALLS[turn % len(CALLS)], rng.choice(AFTER)])


def scripted(script):
    return nodes(f"base64encode({heredoc(script.replace('${', '$${'))})")


@pytest.fixture
def run_bash(tmp_path_factory):
    """Gives what a script prints, and what bootstrap.sh received."""
    folder = tmp_path_factory.mktemp("node")
    record, recorder = folder / "record", folder / "bootstrap.sh"
    recorder.write_text(RECORDER.format(bash=BASH, record=record))
    recorder.chmod(0o755)
    for program in ("bash", "cat", "tee"):
        (folder / program).symlink_to(shutil.which(program))

    def run(script):
        record.write_text("")
        command = [BASH, "--norc", "-c", script.replace(CALL, str(recorder))]
        done = subprocess.run(
            command, cwd=folder, env={"PATH": str(folder)}, input="", capture_output=True, text=True, check=True
        )
        return done.stdout, record.read_text().splitlines()

    return run


@pytest.mark.parametrize("script", list(plain_scripts()), ids=range(3 * len(BEFORE)))
def test_the_node_config_holds_what_bash_gave_bootstrap_sh(project, run_bash, script):
    printed, (name, flags, addresses) = run_bash(script)
    cure(project.write("main.tf", scripted(script)))
    (spec,), (rest,) = started_with()
    kubelet = spec.get("kubelet", {})
    assert (spec["cluster"]["name"], kubelet.get("flags", [])) == (name, flags.split())
    assert kubelet.get("config", {}) == ({"clusterDNS": addresses.split(",")} if addresses else {})
    assert run_bash(rest) == (printed, [])


def test_every_word_of_bash_is_known(run_bash):
    assert set(run_bash("compgen -b -k")[0].split()) <= set(vocabulary().shell_words.split())


@pytest.mark.parametrize("line", [f"exec {CALL} shop", f"sudo {CALL} shop", f'{CALL} "$(cat /etc/cluster)"'])
def test_a_call_that_loses_nothing_on_its_way_is_translated(project, line):
    cure(project.write("main.tf", scripted(f"#!/bin/bash\necho one\n{line}")))
    assert started_with()[1] == ["#!/bin/bash\necho one"]


def refusal(project, marked_file="main.tf"):
    """Asserts that there is a snippet and no patch, and that the reason names the line marked `# here`."""
    (fix,) = (fix for each in project.check()["findings"] for fix in each["fixes"] if fix["strategy"] == "nodeadm")
    line = next(n for n, text in enumerate(project.read(marked_file).splitlines(), 1) if "# here" in text)
    assert (fix["patch"], fix["masked_patch"]) == (None, None)
    assert f"({marked_file}:{line})" in fix["no_patch_reason"]
    assert f"({marked_file}:{line})" in fix["snippet"]
    return fix


LABEL = f'{CALL} shop --kubelet-extra-args "--node-labels=life=$LIFE"'
TAINT = "KUBELET_EXTRA_ARGS=--register-with-taints=a:NoSchedule"


@pytest.mark.parametrize(
    "lines",
    [
        f"env {TAINT} {CALL} shop # here",
        f"sudo {TAINT} {CALL} shop # here",
        f"export {TAINT}\nsudo {CALL} shop # here",
        f"source {CALL} shop # here",
        f"HTTP_PROXY=a {CALL} shop # here",
        f"declare -x {TAINT} # here\n{CALL} shop",
        f"typeset -x {TAINT} # here\n{CALL} shop",
        f"set -a # here\n{TAINT}\n{CALL} shop",
        f"set -o allexport # here\n{TAINT}\n{CALL} shop",
        f"export $(cat /etc/node.env) # here\n{CALL} shop",
        f"eval $(cat /etc/node.env) # here\n{CALL} shop",
        f"$(cat /etc/line) # here\n{CALL} shop",
        f"export {TAINT}\nunset KUBELET_EXTRA_ARGS # here\n{CALL} shop",
        f"export {TAINT}\nKUBELET_EXTRA_ARGS=--v=2\n{CALL} shop # here",
        f"(export {TAINT})\n{CALL} shop # here",
        f"{TAINT}\nNAME=KUBELET_EXTRA_ARGS\nexport $NAME # here\n{CALL} shop",
        f"cd /etc/eks\nsed -i s/a/b/ bootstrap.sh # here\n{CALL} shop",
        f"trap /opt/last EXIT # here\n{CALL} shop",
        f"exit 0 # here\n{CALL} shop",
        f"[ -f /joined ] && exit # here\n{CALL} shop",
        f"exec /opt/other # here\n{CALL} shop",
        f"IFS=, # here\n{CALL} shop",
        f"cat <<EOF # here\n  EOF\n{CALL} shop",
        f"{CALL} $(cat /etc/arguments) # here",
        f"{CALL} shop --kubelet-extra-args --max-pods 20 # here",
        f"{CALL} shop --kubelet-extra-args --node-labels=a={{b,c}} # here",
        f"{CALL} shop & # here",
        f"{{\n  {CALL} shop # here\n}} >> /var/log/join.log",
        f"{CALL} shop <<EOF # here\nyes\nEOF",
        f"echo one\nexec {CALL} shop\nrm -r /data # here",
        f"{CALL} shop\n{CALL} shop # here",
        f"{CALL} shop\n\n/opt/aws/bin/cfn-signal -e $? # here",
        f"{CALL} shop\nexit ${{PIPESTATUS[0]}} # here",
        f"{CALL} shop\nuntil mount /data; do sleep 5; done # here",
        f"{CALL} shop\nwhile :; do echo; done # here",
        f"{CALL} shop\nfor ((;;)); do echo; done # here",
        f"{CALL} shop\n/opt/report.sh # here",
        f"{CALL} shop\ntail -f /dev/null # here",
        f"{CALL} shop\nsystemctl restart kubelet # here",
        f"{CALL} shop\nsystemctl is-system-running --wait # here",
        f"{CALL} shop\ncurl -f localhost:10248/healthz # here",
        f"FOLDER=/var/lib/kubelet\n{CALL} shop\nchmod 700 $FOLDER # here",
    ],
)
def test_any_other_form_gets_a_snippet_and_its_line(project, lines):
    refusal(project.write("main.tf", scripted(f"#!/bin/bash\n{lines}")))


@pytest.mark.parametrize(
    "lines",
    [
        f"LIFE=steady\n. /etc/node.env # here\n{LABEL}",
        f"LIFE=steady\nread LIFE < /etc/life # here\n{LABEL}",
        f"LIFE=steady\nprintf -v LIFE spot # here\n{LABEL}",
        f"LIFE=steady\n: $((LIFE=2)) # here\n{LABEL}",
        f"LIFE=steady\nfor LIFE in spot; do :; done\n{LABEL} # here",
        f"LIFE=steady\nchange() {{ LIFE=spot; }}\nchange\n{LABEL} # here",
        f"LIFE=steady\nLIFE[0]=spot # here\n{LABEL}",
        f"LIFE=steady true\n{LABEL} # here",
        f"LIFE=steady | cat\n{LABEL} # here",
        f"{LABEL} # here\nLIFE=steady",
    ],
)
def test_a_variable_that_may_change_is_not_frozen_even_in_the_snippet(project, lines):
    assert "steady" not in refusal(project.write("main.tf", scripted(f"#!/bin/bash\n{lines}")))["snippet"]


@pytest.mark.parametrize(
    "lines",
    [
        "cd /etc/eks\n./bootstrap.sh shop --use-max-pods false # here",
        f"bash -c '{CALL} shop --use-max-pods false' # here",
        f"cat > /opt/join.sh <<EOF\n{CALL} shop --use-max-pods false # here\nEOF\nbash /opt/join.sh",
    ],
)
def test_a_call_that_is_out_of_sight_is_not_left_behind(project, lines):
    project.write("main.tf", scripted(f"#!/bin/bash\n{lines}").replace(*ON_AL2))
    line = next(n for n, text in enumerate(project.read("main.tf").splitlines(), 1) if "# here" in text)
    done = project.run("fix", "--strategy", "al2023")
    assert (done.stdout, f"(main.tf:{line})" in done.stderr) == ("", True)


def test_the_interpreter_line_cannot_export_everything(project):
    refusal(project.write("main.tf", scripted(f"#!/bin/bash -a # here\n{TAINT}\n{CALL} shop")))


def test_a_line_cannot_hide_in_an_interpolation(project):
    project.write("main.tf", nodes('base64encode(templatefile("join.sh", { more = local.more }))'))
    project.write("join.sh", f"#!/bin/bash\n{CALL} shop\n${{more}}\n")
    refusal(project.write("more.tf", 'locals {\n  more = "while :; do echo; done" # here\n}'), "more.tf")


def test_a_later_part_follows_the_call_too(project):
    archive = mime(f"#!/bin/bash\n{CALL} shop", "#!/bin/bash\nkubectl label node a b=c # here")
    refusal(project.write("main.tf", scripted(archive)))


def test_one_part_does_not_take_the_place_of_anothers_settings(project):
    archive = mime("#!/bin/bash\nexport USE_MAX_PODS=false", f"#!/bin/bash\n{CALL} shop --local-disks mount")
    done = project.write("main.tf", scripted(archive)).run("fix")
    assert (done.stdout, "a second script" in done.stderr) == ("", True)


OWN_IMAGE = f'ami_type = "{AL2023}"\nami_id = data.aws_ssm_parameter.image.value\nenable_bootstrap_user_data = true'


@pytest.mark.parametrize(
    "arguments",
    [
        'post_bootstrap_user_data = "until [ -f /ready ]; do sleep 5; done" # here',
        f'pre_bootstrap_user_data = "declare -x {TAINT}" # here',
        'pre_bootstrap_user_data = "DISK=/data"\npost_bootstrap_user_data = "rm -r $DISK/cache" # here',
    ],
)
def test_a_modules_scripts_stand_around_its_call(project, arguments):
    refusal(project.write("main.tf", module(f"{OWN_IMAGE}\n{arguments}")))


def test_a_script_that_leads_to_no_call_may_be_anything(project):
    arguments = f'ami_type = "{AL2023}"\npre_bootstrap_user_data = "source /etc/profile; trap - EXIT"'
    cure(project.write("main.tf", module(arguments)), "--strategy", "nodeadm")
    assert started_with() == ([], ["#!/bin/bash\nsource /etc/profile; trap - EXIT"])


def test_cloud_posses_later_lines_follow_its_call(project):
    call = f"""
        module "nodes" {{
          source                         = "cloudposse/eks-node-group/aws"
          version                        = "3.4.0"
          cluster_name                   = aws_eks_cluster.main.name
          ami_type                       = "{AL2}"
          after_cluster_joining_userdata = ["while :; do echo; done"]
        }}
    """
    done = project.write("main.tf", cluster(), call).run("fix", "--strategy", "al2023")
    assert (done.stdout, "`while` after bootstrap.sh" in " ".join(done.stderr.split())) == ("", True)
