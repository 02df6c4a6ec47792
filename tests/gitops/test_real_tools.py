"""hopcheck's reading of Kustomize and helmfile files, against its reading of what the real programs make of them."""

import json
import os
import subprocess

import pytest
import yaml
from support import Project
from support.gitops import CNI, CNI_IMAGE, DNS, ROLE_PATCH, patch
from support.workloads import ANNOTATION, ROLE, closed, deployment, manifest, model, service_account, with_role

IMAGE = "registry.k8s.io/external-dns/external-dns"
# It names its account and takes its values as the published chart does, so it can be judged without rendering too.
CHART = {
    "Chart.yaml": {"apiVersion": "v2", "name": "external-dns", "version": "1.19.0"},
    "values.yaml": {"serviceAccount": {"create": True, "name": "", "annotations": {}}, "env": []},
    "templates/all.yaml": """
        {{- $full := ternary .Release.Name (print .Release.Name "-external-dns") (contains .Chart.Name .Release.Name) }}
        {{- $account := .Values.serviceAccount.name | default .Values.fullnameOverride | default $full }}
        {{- if .Values.serviceAccount.create }}
        apiVersion: v1
        kind: ServiceAccount
        metadata:
          name: {{ $account }}
          namespace: {{ .Release.Namespace }}
          annotations: {{ toJson .Values.serviceAccount.annotations }}
        {{- end }}
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: {{ $full }}
          namespace: {{ .Release.Namespace }}
        spec:
          template:
            spec:
              serviceAccountName: {{ $account }}
              containers:
                - name: main
                  image: registry.k8s.io/external-dns/external-dns:v0.19.0
                  args: [--provider=aws]
                  env: {{ toJson .Values.env }}""",
}


def write(project, files):
    project.write("main.tf", closed())
    for name, content in files.items():
        documents = content if isinstance(content, tuple) else [content]
        project.write(name, content if isinstance(content, str) else yaml.safe_dump_all(documents))
    return project


def reading(project, *arguments):
    """What decides a verdict, without the addresses, which differ between a release and its objects."""
    facts = ("id", "namespace", "service_account", "reliance")
    workloads = sorted(json.dumps([each[fact] for fact in facts]) for each in model(project, *arguments)["workloads"])
    report = project.check(*arguments)
    return workloads, {node["hop_limit"] for node in report["nodes"]}, set(report.rules)


def real_reading(project, monkeypatch, *command):
    home = project.path.parent / "home"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"}
    done = subprocess.run(command, cwd=project.path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    built = write(Project(project.path.parent / "built"), {"all.yaml": done.stdout})
    with monkeypatch.context() as scope:
        scope.chdir(built.path)
        return reading(built)


def named(name):
    return {"name": name}


def operation(verb, path, value=None):
    return [{"op": verb, "path": path, "value": value}]


def replacement(source, field, kind, path):
    target = {"select": {"kind": kind}, "fieldPaths": [path], "options": {"create": True}}
    return {"replacements": [{"source": source | {"fieldPath": field}, "targets": [target]}]}


def image(name=CNI_IMAGE, **fields):
    return {"images": [{"name": name, **fields}]}


ADD_ROLE = operation("add", "/metadata/annotations", {ANNOTATION: ROLE})
ROLE_REMOVED = {"name": "dns", "namespace": "kube-system", "annotations": {ANNOTATION: None}}
KEYS = deployment({"containers": [{"name": "main", "env": [{"name": "AWS_ACCESS_KEY_ID", "value": "a"}]}]}, "dns")
NODE_CLASS = manifest("EC2NodeClass", "default", api="karpenter.k8s.aws/v1", spec={"role": "node"})
OPENED = NODE_CLASS | {"spec": {"metadataOptions": {"httpPutResponseHopLimit": 2}}}
DIGEST = "sha256:" + "a" * 64
ACCOUNT = {"kind": "ServiceAccount"}
POD = "/spec/template/spec"
OLD_STYLE = {"patchesJson6902": [{"target": ACCOUNT | {"version": "v1", "name": "dns"}, "patch": json.dumps(ADD_ROLE)}]}
PREFIXER = {"apiVersion": "builtin", "kind": "PrefixTransformer", "metadata": named("a"), "prefix": "t-"}
SETTINGS = {"kind": "ConfigMap", "name": "settings"}
FROM_SETTINGS = deployment({"containers": [{"name": "main", "envFrom": [{"configMapRef": named("settings")}]}]}, "dns")


def settings(literal, **fields):
    return {"configMapGenerator": [{"name": "settings", "namespace": "kube-system", "literals": [literal], **fields}]}


OVERLAYS = {
    "nothing": ({}, {}),
    "affixes at two levels": ({"namePrefix": "a-"}, {"namePrefix": "b-", "nameSuffix": "-z"}),
    "namespaces at two levels": ({"namespace": "base"}, {"namespace": "top"}),
    "patch by the first name": ({"namePrefix": "a-"}, patch(ROLE_PATCH, name="dns", **ACCOUNT)),
    "patch by the present name": ({"namePrefix": "a-"}, patch(ADD_ROLE, name="a-dns", **ACCOUNT)),
    "patch by a later name": ({}, {"namePrefix": "a-"} | patch(ADD_ROLE, name="a-dns", **ACCOUNT)),
    "patch by pattern": ({}, patch(ADD_ROLE, name="d.s|other", **ACCOUNT)),
    "patch by pattern with a dot": ({}, patch(ADD_ROLE, name="d.s", **ACCOUNT)),
    "patch for another version": ({}, patch(ADD_ROLE, version="v2", **ACCOUNT)),
    "patch by the first namespace": ({"namespace": "base"}, patch(ADD_ROLE, namespace="kube-system", **ACCOUNT)),
    "patch for another namespace": ({}, patch(ADD_ROLE, namespace="other", **ACCOUNT)),
    "patch by a base's label": ({"labels": [{"pairs": {"a": "b"}}]}, patch(ADD_ROLE, labelSelector="a=b", **ACCOUNT)),
    "patch by a later label": ({}, {"commonLabels": {"a": "b"}} | patch(ADD_ROLE, labelSelector="a=b", **ACCOUNT)),
    "old patches come after annotations": ({}, OLD_STYLE | {"commonAnnotations": {ANNOTATION: ""}}),
    "patch removes the role": (
        patch(ADD_ROLE, **ACCOUNT),
        patch(operation("remove", "/metadata/annotations"), **ACCOUNT),
    ),
    "null removes the role": (
        patch(ADD_ROLE, **ACCOUNT),
        patch(manifest("ServiceAccount", "dns") | {"metadata": ROLE_REMOVED}),
    ),
    "patch renames the account": ({}, patch(operation("replace", "/metadata/name", "new"), **ACCOUNT)),
    "patch may rename the account": (
        {},
        {"patches": [patch(service_account("new"), **ACCOUNT)["patches"][0] | {"options": {"allowNameChange": True}}]},
    ),
    "pod names the account as the base did": (
        {"namePrefix": "a-"},
        patch(operation("replace", f"{POD}/serviceAccountName", "dns"), kind="Deployment"),
    ),
    "pod names an account out of sight": (
        {},
        {"namePrefix": "a-"} | patch(operation("replace", f"{POD}/serviceAccountName", "x"), kind="Deployment"),
    ),
    "keys": ({}, patch(KEYS)),
    "host network": ({}, patch(deployment({"hostNetwork": True}, "dns"))),
    "deletion": ({}, patch(DNS | {"$patch": "delete"})),
    "no replicas": ({"namePrefix": "a-"}, {"replicas": [{"name": "a-dns", "count": 0}]}),
    "node class": ({"namePrefix": "a-"}, patch(OPENED)),
    "component": ({"namePrefix": "a-"}, {"components": ["../role"], "nameSuffix": "-z"}),
    "two copies": (
        {},
        {"resources": ["../one", "../two"], "namePrefix": "p-"} | patch(ADD_ROLE, name="a-dns", **ACCOUNT),
    ),
    "prefix transformer": (
        {},
        {"transformers": [yaml.safe_dump(PREFIXER | {"fieldSpecs": [{"path": "metadata/name"}]})]},
    ),
    "generated keys": (patch(FROM_SETTINGS) | settings("AWS_ACCESS_KEY_ID=a"), {"namePrefix": "a-"}),
    "merged keys": (patch(FROM_SETTINGS) | settings("AWS_ACCESS_KEY_ID=a"), settings("B=a", behavior="merge")),
    "replaced keys": (patch(FROM_SETTINGS) | settings("AWS_ACCESS_KEY_ID=a"), settings("B=a", behavior="replace")),
    "replacement": (
        settings(f"role={ROLE}"),
        replacement(SETTINGS, "data.role", "ServiceAccount", f"metadata.annotations.[{ANNOTATION}]"),
    ),
    "replacement of a name": (
        {"namePrefix": "a-"},
        replacement({"kind": "DaemonSet"}, "metadata.name", "Deployment", "spec.template.spec.serviceAccountName"),
    ),
    "older tag": ({}, image(newTag="v1.15.0")),
    "older, then newer": (image(newTag="v1.15.0"), image(newTag="v1.19.1")),
    "older, then a digest": (image(newTag="v1.15.0"), image(digest=DIGEST)),
    "tag and digest": ({}, image(newTag="v1.15.0", digest=DIGEST)),
    "tag after a digest": (image(digest=DIGEST), image(newTag="v1.15.0")),
    "image by a part of its name": ({}, image("amazon-k8s-cni", newTag="v1.15.0")),
    "image by pattern": ({}, image(".*/amazon-k8s-cni", newTag="v1.15.0")),
    "image by its tag": ({}, image(f"{CNI_IMAGE}:v1.19.0", newTag="v1.15.0")),
    "mirror by its new name": (
        image(newName="m:5000/amazon-k8s-cni"),
        image("m:5000/amazon-k8s-cni", newTag="v1.15.0"),
    ),
    "mirror by its old name": (image(newName="m:5000/amazon-k8s-cni"), image(newTag="v1.15.0")),
    "placeholder": (image(IMAGE, newName="dns"), image("dns", newName=IMAGE)),
}


@pytest.mark.needs("kustomize")
@pytest.mark.parametrize(("base", "top"), OVERLAYS.values(), ids=OVERLAYS)
def test_overlays(project, monkeypatch, base, top):
    files = {
        "base/all.yaml": (service_account("dns"), DNS, CNI, NODE_CLASS),
        "base/kustomization.yaml": {"resources": ["all.yaml"], **base},
        "one/kustomization.yaml": {"resources": ["../base"], "namePrefix": "a-"},
        "two/kustomization.yaml": {"resources": ["../base"], "namePrefix": "b-"},
        "role/kustomization.yaml": {"kind": "Component", **patch(ADD_ROLE, **ACCOUNT)},
        "top/kustomization.yaml": {"resources": ["../base"], **top},
    }
    real = real_reading(write(project, files), monkeypatch, "kustomize", "build", "top")
    assert reading(project, "main.tf", "top") == real


def chart(**fields):
    return {"helmCharts": [{"name": "external-dns", "releaseName": "edge", "namespace": "own", **fields}]}


EXISTING = {"serviceAccount": {"create": False, "name": "dns"}}
RENAMED = {"serviceAccount": {"name": "inline"}}
CHARTS = {
    "nothing": (chart(), {}),
    "own namespace": (chart() | {"namespace": "base"}, {"namespace": "top"}),
    "nearest namespace": (chart(namespace="") | {"namespace": "base"}, {"namespace": "top"}),
    "overlay's namespace": (chart(namespace=""), {"namespace": "top"}),
    "affixes": (chart() | {"namePrefix": "a-"}, {"nameSuffix": "-z"}),
    "no release name": (chart(releaseName=""), {}),
    "name template": (chart(releaseName="", nameTemplate="made"), {}),
    "account beside it": (chart(valuesInline=EXISTING), {"resources": ["../base", "dns.yaml"], "namePrefix": "a-"}),
    "account out of sight": (chart(valuesInline=EXISTING), {"namePrefix": "a-"}),
    "role by patch": (chart() | {"namePrefix": "a-"}, patch(ADD_ROLE, name="edge-external-dns", **ACCOUNT)),
    "values inline": (chart(valuesInline=with_role()), {"namePrefix": "a-"}),
    "inline over the file": (chart(valuesFile="file.yaml", valuesInline=RENAMED), {}),
    "file over inline": (chart(valuesFile="file.yaml", valuesInline=RENAMED, valuesMerge="merge"), {}),
    "inline alone": (chart(valuesFile="file.yaml", valuesInline=RENAMED, valuesMerge="replace"), {}),
    "additional files last": (chart(additionalValuesFiles=["file.yaml"], valuesInline=RENAMED), {}),
    "defaults over inline": (chart(valuesInline=RENAMED, valuesMerge="merge"), {}),
}


@pytest.mark.needs("kustomize", "helm")
@pytest.mark.parametrize(("base", "top"), CHARTS.values(), ids=CHARTS)
def test_charts_of_kustomize(project, monkeypatch, base, top):
    files = {f"base/charts/external-dns/{name}": content for name, content in CHART.items()} | {
        "base/kustomization.yaml": base,
        "base/file.yaml": with_role({"serviceAccount": {"name": "file"}}),
        "top/dns.yaml": manifest("ServiceAccount", "dns", namespace="own"),
        "top/kustomization.yaml": {"resources": ["../base"], **top},
    }
    if "dns.yaml" not in top.get("resources", ()):
        del files["top/dns.yaml"]
    real = real_reading(write(project, files), monkeypatch, "kustomize", "build", "--enable-helm", "top")
    assert reading(project, "main.tf", "top") == real
    assert reading(project, "main.tf", "top", "--render") == real


RELEASE = {"name": "edge", "namespace": "own", "chart": "./charts/external-dns"}


def helmfile(shared=None, **fields):
    release = RELEASE | fields
    return {
        "helmfile.yaml": {
            "releases": [{key: value for key, value in release.items() if value is not None}],
            **(shared or {}),
        }
    }


def setting(value):
    return [{"name": "serviceAccount.name", "value": value}]


def account(name):
    return {"serviceAccount": {"name": name}}


TEMPLATES = {"templates": {"a": {"values": ["a.yaml"], "namespace": "inherited"}, "b": {"values": ["b.yaml"]}}}
ESCAPED_ROLE = "serviceAccount.annotations." + ANNOTATION.replace(".", "\\.")
HELMFILES = {
    "nothing": helmfile(),
    "not installed": {"helmfile.yaml": {"releases": [RELEASE, RELEASE | {"name": "other", "installed": False}]}},
    "no namespace of its own": helmfile({"namespace": "file"}, namespace=None),
    "namespace of the file": helmfile({"namespace": "file"}),
    "later values win": helmfile(values=["a.yaml", account("inline"), "b.yaml"]),
    "null drops a value": helmfile(values=["a.yaml", {"serviceAccount": {"name": None}}]),
    "pattern": helmfile(values=["a.y?ml"]),
    "path prefix": helmfile(values=[".yaml"], valuesPathPrefix="a"),
    "missing file": helmfile(values=["a.yaml", "absent.yaml"], missingFileHandler="Warn"),
    "set over values": helmfile(values=["a.yaml"], set=setting("set")),
    "set and setString": helmfile(set=setting("set"), setString=setting("string")),
    "role by set": helmfile(set=[{"name": ESCAPED_ROLE, "value": ROLE}]),
    "values and valuesTemplate": helmfile(values=["a.yaml"], valuesTemplate=["b.yaml"]),
    "set and setTemplate": helmfile(set=setting("set"), setTemplate=setting("template")),
    "inherited": helmfile(TEMPLATES, inherit=[{"template": "a"}], namespace=None),
    "own over inherited": helmfile(TEMPLATES, inherit=[{"template": "a"}], values=[account("own")]),
    "two templates": helmfile(TEMPLATES, inherit=[{"template": "a"}, {"template": "b"}]),
    "two namespaces": helmfile(
        {"templates": {"a": {"namespace": "one"}, "b": {"namespace": "two"}}},
        inherit=[{"template": "a"}, {"template": "b"}],
        namespace=None,
    ),
    "except": helmfile(TEMPLATES, inherit=[{"template": "a", "except": ["values"]}]),
    "default template": helmfile(TEMPLATES | {"defaultInherit": "a"}),
    "template file": helmfile(values=["c.yaml.gotmpl"]) | {"c.yaml.gotmpl": account("c")},
    "nested helmfile": {
        "helmfile.yaml": {"helmfiles": ["apps/helmfile.yaml"]},
        "apps/helmfile.yaml": helmfile(chart="../charts/external-dns", values=["../a.yaml"])["helmfile.yaml"],
    },
    "folder of helmfiles": {"helmfile.d/dns.yaml": helmfile(chart="../charts/external-dns")["helmfile.yaml"]},
    "templates of a base": helmfile({"bases": ["shared.yaml"]}, inherit=[{"template": "a"}])
    | {"shared.yaml": TEMPLATES},
    "namespace of a base": helmfile({"bases": ["shared.yaml"]}) | {"shared.yaml": {"namespace": "base"}},
    "name of the release": helmfile(valuesTemplate=[account("{{ .Release.Name }}-sa")]),
    "file of the release": helmfile(valuesTemplate=["{{ .Release.Name }}.yaml"]) | {"edge.yaml": account("edge")},
    "release in a template file": helmfile(values=["c.yaml.gotmpl"])
    | {"c.yaml.gotmpl": "serviceAccount:\n  name: {{ .Release.Namespace }}-sa"},
    "release in backticks": {
        "helmfile.yaml.gotmpl": yaml.safe_dump({"releases": [RELEASE]})
        + "  values:\n  - ./{{`{{ .Release.Name }}`}}.yaml",
        "edge.yaml": account("edge"),
    },
    "two parts": {"helmfile.yaml": (helmfile()["helmfile.yaml"], helmfile(name="other")["helmfile.yaml"])},
}


@pytest.mark.needs("helmfile", "helm")
@pytest.mark.parametrize("files", HELMFILES.values(), ids=HELMFILES)
def test_helmfiles(project, monkeypatch, files):
    files = files | {"a.yaml": with_role(account("a")), "b.yaml": account("b")}
    files |= {f"charts/external-dns/{name}": content for name, content in CHART.items()}
    real = real_reading(write(project, files), monkeypatch, "helmfile", "template", "--skip-deps")
    assert reading(project) == real
    assert reading(project, "--render") == real
