"""The words that show that a file may affect a verdict."""

from __future__ import annotations

import re
from functools import partial

from checker.common.patterns import regex
from checker.eks.model import Assumptions
from checker.eks.workloads.catalogue import Catalogue
from checker.eks.workloads.identity import POD_IDENTITY_VARIABLE
from checker.kubernetes.interest import Interest, NodeKinds, Words

NODE_KINDS = NodeKinds(
    kinds=("EC2NodeClass", "AWSNodeTemplate"),
    groups=("karpenter.k8s.aws", "karpenter.sh", "eksctl.io", "kops.k8s.io"),
    value_keys=regex(r"(?:default)?(?:ec2)?_?node_?class(?:es)?|awsnodetemplates?", re.IGNORECASE),
)
_MARKERS = ("169.254.169.254", "fd00:ec2::254", "ec2-metadata", "ec2metadata", "PodIdentityAssociation")
_RESOURCE_WORDS = ("s3://", ":s3:", "sqs", ":sns:", "dynamo", ":secretsmanager:", "bucket", "queue", "topic", "_table")
"""A pod with one of these may name something that the node role grants."""


def interest_of(assumptions: Assumptions) -> Interest:
    return Interest(NODE_KINDS, partial(_words, assumptions))


def _words(assumptions: Assumptions) -> Words:
    # A pod with a node selector may be stranded when its group is replaced.
    products, of_pods = [], [POD_IDENTITY_VARIABLE, "instance-data", "nodeSelector", *_RESOURCE_WORDS]
    for entry in Catalogue(assumptions.workloads).entries:
        if entry.match is None:
            continue
        names = [*entry.match.charts, *entry.match.images]
        of_pods += names
        if entry.match.labels:
            of_pods.append(max(entry.match.labels.values(), key=len))  # a pod must have them all
        if entry.needs:
            products += names
    return Words(products, _MARKERS, of_pods)
