"""A script or an image lookup that something else reads is not edited."""

import pytest
from support.bootstrap import CALL, nodes

OWN = 'base64encode(templatefile("join.sh", {}))'
ON_AL2023 = nodes(image="AL2023", expression=OWN)
ON_AL2 = nodes(CALL, image="AL2")


def fixed(project, source, other, *arguments):
    project.write("main.tf", source).write("other.tf", other).write("join.sh", CALL).write("bastion.sh", CALL)
    done = project.run("fix", *arguments)
    return bool(done.stdout), " ".join(done.stderr.split())


def instance(argument):
    return f'resource "aws_instance" "bastion" {{\n  {argument}\n}}\n'


@pytest.mark.parametrize(
    "other",
    [
        instance('user_data = file("join.sh")'),
        instance('user_data = templatefile("${path.module}/join.sh", {})'),
        instance('tags = { join = filemd5("join.sh") }'),
        instance("user_data_base64 = local.script") + 'locals {\n  script = filebase64("join.sh")\n}',
    ],
)
def test_a_file_with_another_reader_stays(project, other):
    has_patch, told = fixed(project, ON_AL2023, other)
    assert (has_patch, "of aws_instance.bastion, which is not part of this fix" in told) == (False, True)


def test_another_file_is_no_obstacle(project):
    assert fixed(project, ON_AL2023, instance('user_data = file("bastion.sh")'))[0]


@pytest.mark.parametrize(
    "other",
    [
        instance("ami = data.aws_ssm_parameter.image.value"),
        instance("ami = local.image") + "locals {\n  image = data.aws_ssm_parameter.image.value\n}",
    ],
)
def test_an_image_lookup_with_another_reader_stays(project, other):
    has_patch, told = fixed(project, ON_AL2, other, "--strategy", "al2023")
    assert (has_patch, "of aws_instance.bastion, which is not part of this fix" in told) == (False, True)
