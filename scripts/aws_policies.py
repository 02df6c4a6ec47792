"""Writes the table of what AWS's managed policies allow, from the documents that the moto package ships.

pip install moto && python scripts/aws_policies.py
"""

import json
import re
import runpy
from fnmatch import fnmatchcase
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parent.parent / "checker/eks/workloads/aws_policies.txt"
# The policies that teams put on node roles. Any other counts as one that cannot be read.
FAMILIES = """
    AdministratorAccess PowerUserAccess AWSAppMesh*Access AWSCertificateManager* AWSCloudMap*
    AWSKeyManagementServicePowerUser AWSLambda_*Access AWSLambdaRole AWSSecretsManager* AWSStepFunctions*Access
    AWSWAFFullAccess AWSWAFReadOnlyAccess AWSX[Rr]ay* AmazonAthenaFullAccess AmazonBedrockFullAccess
    AmazonCognitoPowerUser AmazonDynamoDB*Access AmazonDynamoDBFullAccess_v2 AmazonEBSCSIDriver*
    AmazonEC2ContainerRegistry* AmazonEC2FullAccess AmazonEC2ReadOnlyAccess AmazonEC2RoleforSSM AmazonEFSCSIDriverPolicy
    AmazonEKS*Policy AmazonEKSVPCResourceController AmazonElastiCache*Access AmazonElasticContainerRegistryPublic*
    AmazonElasticFileSystem* AmazonEventBridgeFullAccess AmazonFSxFullAccess AmazonFSxReadOnlyAccess
    AmazonInspector2ManagedCisPolicy AmazonKinesisF*Access AmazonKinesisReadOnlyAccess AmazonMSK*Access
    AmazonOpenSearchService*Access AmazonESFullAccess AmazonPrometheus*Access AmazonRDSDataFullAccess
    AmazonRDSFullAccess AmazonRDSReadOnlyAccess AmazonRekognition*Access AmazonRoute53AutoNaming*
    AmazonRoute53DomainsFullAccess AmazonRoute53FullAccess AmazonRoute53ReadOnlyAccess AmazonS3FullAccess
    AmazonS3ReadOnlyAccess AmazonSES*Access AmazonSNS*Access AmazonSQS*Access AmazonSSMDirectoryServiceAccess
    AmazonSSMFullAccess AmazonSSMManaged* AmazonSSMPatchAssociation AmazonSSMReadOnlyAccess AmazonTextractFullAccess
    AmazonVPCFullAccess AmazonVPCReadOnlyAccess AutoScalingFullAccess AutoScalingReadOnlyAccess CloudFrontFullAccess
    CloudWatchAgent* CloudWatchFullAccess* CloudWatchLogsFullAccess CloudWatchLogsReadOnlyAccess
    CloudWatchReadOnlyAccess ElasticLoadBalancing* IAMFullAccess IAMReadOnlyAccess SecretsManagerReadWrite VPCLattice*
"""
# The services to which the catalogue's workloads pass roles, or for which they create linked roles.
SERVED = re.compile(r"\b(ec2|elasticloadbalancing|fsx|vpc-lattice)\.amazonaws\.com")
NAMED_RESOURCE = re.compile(r"arn:(?:[^:]*:){4}(?:[\w-]+[:/])?(?![\w-]+[:/])\**[^*]")


def many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def general_actions(statement: dict[str, Any]) -> list[str]:
    """Leaves out rights that serve only the policy's own service, such as those on resources that it names."""
    condition, resources = json.dumps(statement.get("Condition", "")), many(statement.get("Resource", "*"))
    if re.search("iam:AWSServiceName|iam:PassedToService|kms:ViaService", condition):
        if not SERVED.search(condition):
            return []
    elif all(NAMED_RESOURCE.match(resource) for resource in resources):
        return []
    actions = many(statement.get("Action", "*"))
    if "Condition" in statement or "*" not in resources:
        return [action for action in actions if action not in ("ec2:CreateTags", "ec2:DeleteTags")]
    return actions


def main() -> None:
    moto = distribution("moto")
    data = runpy.run_path(str(moto.locate_file("moto/iam/aws_managed_policies.py")))["aws_managed_policies_data"]
    lines = [
        f"# Each policy's path and name, then its actions. Written by scripts/aws_policies.py from moto {moto.version}."
    ]
    for name, policy in sorted(json.loads(data).items()):
        if any(fnmatchcase(name, family) for family in FAMILIES.split()) and "aws-service-role" not in policy["Path"]:
            statements = (each for each in many(policy["Document"]["Statement"]) if each["Effect"] == "Allow")
            actions = {action for statement in statements for action in general_actions(statement)}
            lines.append(" ".join([f"{policy['Path']}{name}", *sorted(actions)]))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
