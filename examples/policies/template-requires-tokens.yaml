version: 1
id: template-requires-tokens
title: Launch templates require IMDSv2
severity: warning
select: $.resources[?(@.type == 'aws_launch_template')]
require:
  - path: values.metadata_options[0].http_tokens
    equals: required
message: launch template {name} does not require IMDS tokens
fix:
  set:
    values.metadata_options[0].http_endpoint: enabled
    values.metadata_options[0].http_tokens: required
