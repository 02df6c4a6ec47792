version: 1
id: encrypted-node-volumes
title: Launch templates encrypt every volume
select: $.resources[?(@.type == 'aws_launch_template')]
require:
  - path: values.block_device_mappings[*].ebs[*].encrypted
    equals: true
message: launch template {name} has a volume that is not encrypted
description: |
  A template with no `block_device_mappings` fails too, since its nodes get the image's volume as it is.
