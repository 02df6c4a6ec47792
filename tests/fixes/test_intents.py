"""A strategy that changes more than it declares gets no patch."""

import pytest
from support import addon, cluster, ebs_policy, group, template

from checker.edits.operations import Declare, Put, Remove
from checker.edits.values import NewBlock
from checker.fixes.context import Candidate
from checker.fixes.intents import IMDS_OPTIONS, Intent
from checker.fixes.proposals import Proposal
from checker.terraform.source.slots import Slot

HOPS = ("metadata_options", 0, "http_put_response_hop_limit")
NODES = cluster() + addon() + ebs_policy() + group(template="nodes") + template(hops=1)
MODULE = """
module "eks" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "21.0.0"
  name                    = "shop"
  kubernetes_version      = "1.33"
  addons                  = { aws-ebs-csi-driver = {} }
  eks_managed_node_groups = { a = {} }
}
"""


def describe(site):
    return Put(Slot(site.block, ("description",), frame=site.frame), "new")


def add_queue(site):
    return Declare(site.block, "resource", NewBlock({"name": "new"}, ("aws_sqs_queue", "new")))


def remove_queue(site):
    return Remove(site.instance.module.resources["aws_sqs_queue"]["old"].span)


def drop_key(site):
    """The stand-in has no such variable, so only the call shows the change."""
    call = site.instance.caller.instance.caller
    return Put(Slot(call.block, ("create_kms_key",)), False)


@pytest.mark.parametrize(
    ("code", "extra", "declaration", "harm"),
    [
        (NODES, describe, Intent(changes=("aws_launch_template.description",)), "change description of"),
        (NODES, add_queue, Intent(adds=("aws_sqs_*",)), "add aws_sqs_queue.new"),
        (NODES, remove_queue, Intent(removes=("aws_sqs_queue",)), "remove aws_sqs_queue.old"),
        (MODULE, drop_key, Intent(inputs=("create_kms_key",)), "change create_kms_key of module.eks"),
    ],
    ids=["argument", "new resource", "removed resource", "input"],
)
def test_a_difference_must_be_declared(project, monkeypatch, code, extra, declaration, harm):
    def reason(intent):
        def patches(context, case):
            node = case.verdict.node
            hops = Put(context.slots(node.graph, node.template, HOPS)[0], 2)
            yield Candidate([hops, extra(context.site(node.graph, node.template))])

        monkeypatch.setattr("checker.engine.patching.trials.propose", lambda *_: Proposal(title="x", intent=intent))
        monkeypatch.setattr("checker.engine.patching.trials.load", lambda _: patches)
        return project.check().finding("imds-workload-breaks")["fixes"][0]["no_patch_reason"]

    project.write("main.tf", code).write("queue.tf", 'resource "aws_sqs_queue" "old" {}')
    assert reason(IMDS_OPTIONS).startswith(f"the edit would also {harm}")
    assert reason(IMDS_OPTIONS | declaration) is None
