"""Mutated Kustomize, Argo CD and helmfile inputs end in a report or a refusal. HOPCHECK_FUZZ=N tries N of each."""

import copy
import json
import os
import random

import pytest
import yaml
from support.gitops import CURED, ROLE_PATCH, URL, application, checkout, overlays, patch, umbrella
from support.workloads import BALANCER, manifest

SEEDS = range(int(os.environ.get("HOPCHECK_FUZZ", 8)))
DATA = [None, True, 0, -1, 1e300, "", ".", "..", "/", "../base", "a\0b", "a" * 300, "(", "*", "-", "$r/", "{{", "{{a}}"]
DATA += ["${A}", "{{ if a }}", "file://.", "/-/0", "a=b", "\ud800", "a: [\n", [], [None], [[]], ["."], {}, {"a": {}}]
OPERATIONS = [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--a"}]
TRANSFORMERS = (
    {"apiVersion": "builtin", "kind": "PatchTransformer", "path": "operations.yaml", "target": {"name": "dns"}},
    {"apiVersion": "builtin", "kind": "PatchStrategicMergeTransformer", "patches": json.dumps(ROLE_PATCH)},
    {"apiVersion": "builtin", "kind": "ReplicaCountTransformer", "replica": {"name": "dns", "count": 2}},
)
KUSTOMIZE = overlays(
    dev=patch(ROLE_PATCH) | {"namespace": "a", "namePrefix": "b-", "components": ["../part"]},
    prod={
        "patches": [
            {"path": "operations.yaml", "target": {"kind": "Deployment", "name": "d.*", "labelSelector": "!a"}}
        ],
        "configMapGenerator": [{"name": "a", "literals": ["a=b"], "files": ["a=operations.yaml"], "behavior": "merge"}],
        "images": [{"name": ".*dns", "newName": "b", "newTag": "c"}, {"name": "b", "digest": "sha256:a"}],
        "labels": [{"pairs": {"a": "b"}, "includeSelectors": True}],
        "nameSuffix": "-z",
        "replicas": [{"name": "dns", "count": 1}, {"name": "a", "count": 0}],
        "transformers": ["transformers.yaml", "../labels"],
        "replacements": [
            {
                "source": {"kind": "ConfigMap", "fieldPath": "data.a"},
                "targets": [
                    {"select": {"name": "dns"}, "fieldPaths": ["spec.[name=a].b"], "options": {"create": True}}
                ],
            }
        ],
    },
) | {
    "apps/prod/operations.yaml": OPERATIONS,
    "apps/prod/transformers.yaml": TRANSFORMERS,
    "apps/labels/kustomization.yaml": {"resources": ["labels.yaml"]},
    "apps/labels/labels.yaml": {"apiVersion": "builtin", "kind": "LabelTransformer"},
    "apps/part/kustomization.yaml": {"helmCharts": [{"name": BALANCER, "valuesFile": "v.yaml", "valuesInline": CURED}]},
    "apps/prod/unlisted.yaml": ROLE_PATCH,
    "claim.yaml": manifest("Identity", "a", api="example.com/v1", spec={"serviceAccounts": [{"name": "dns"}]}),
    "argo.yaml": application({"repoURL": URL, "path": "apps/dev", "kustomize": {"images": ["a=b:$ARGOCD_APP_NAME"]}}),
    "flux.yaml": manifest(
        "Kustomization",
        "a",
        api="kustomize.toolkit.fluxcd.io/v1",
        spec={"path": "./apps/base", "sourceRef": {"kind": "GitRepository", "name": "a"}, **patch(ROLE_PATCH)},
    ),
}
GENERATORS = [
    {"list": {"elements": [{"file": "values.yaml"}], "elementsYaml": "[{file: a}]"}},
    {"git": {"repoURL": URL, "directories": [{"path": "charts/*"}], "files": [{"path": "*.yaml"}]}},
]
TEMPLATE = application({"repoURL": URL, "path": "{{path}}", "helm": {"valueFiles": ["{{file}}"], "values": "a: b\n"}})
ARGO = umbrella(values={BALANCER: CURED}, alias="a", condition="a.on", tags=["a"]) | {
    "app.yaml": application(
        {"chart": BALANCER, "helm": {"valueFiles": ["$r/v.yaml"], "parameters": [{"name": "a", "value": "$A"}]}},
        {"repoURL": URL, "ref": "r", "path": ".", "directory": {"recurse": True}},
    ),
    "charts/platform/.argocd-source.yaml": {"helm": {"parameters": [{"name": "a", "value": "b"}]}},
    ".argocd-source-balancer.yaml": {"kustomize": patch(ROLE_PATCH)},
    "set.yaml": manifest(
        "ApplicationSet",
        "a",
        api="argoproj.io/v1alpha1",
        spec={"generators": [{"matrix": {"generators": GENERATORS}}], "template": TEMPLATE},
    ),
    "v.yaml": CURED,
}
RELEASE = {"name": "a", "chart": f"eks/{BALANCER}", "values": ["v.yaml", CURED], "set": [{"name": "a", "values": [1]}]}
HELMFILE = umbrella() | {
    "helmfile.yaml": {
        "repositories": [{"name": "eks", "url": "https://example.com"}],
        "helmDefaults": {"kubeContext": "a@b.c.eksctl.io", "args": ["--wait"]},
        "bases": ["base.yaml"],
        "environments": {"a": {"values": []}},
        "templates": {"a": {"values": ["v.yaml.gotmpl"]}},
        "releases": [RELEASE, {"name": "b", "chart": "./charts/platform", "inherit": [{"template": "a"}]}],
    },
    "v.yaml": CURED,
    "base.yaml": {"namespace": "a", "templates": {"b": {"valuesTemplate": ["{{ .Release.Name }}.yaml"]}}},
    "v.yaml.gotmpl": {"a": "{{ .Values.a }}"},
}


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("files", [KUSTOMIZE, ARGO, HELMFILE], ids=["kustomize", "argo", "helmfile"])
def test_gitops(project, files, seed):
    pick = random.Random(seed)
    files = json.loads(json.dumps({name: list(c) if isinstance(c, tuple) else [c] for name, c in files.items()}))
    found = [place for documents in files.values() for place in places(documents)]
    for holder, key in pick.sample(found, pick.choice([1, 2, 4, 8])):
        holder[key] = copy.deepcopy(pick.choice(DATA))
    texts = {name: yaml.safe_dump_all(documents) for name, documents in files.items()}
    if seed % 4 == 0:
        name = pick.choice(sorted(texts))
        position = pick.randrange(len(texts[name]))
        texts[name] = (
            texts[name][:position] + pick.choice(["{{ end }}", "\t", "{{", "\n---\n"]) + texts[name][position:]
        )
    done = checkout(project, {name: text.encode() for name, text in texts.items()}).run("check", "--format", "json")
    assert done.exit_code in (0, 1, 2)
    assert bool(json.loads(done.stdout)["problems"]) == (done.exit_code == 2)
