version: 1
id: approved-ami-types
title: Managed node groups use an approved AMI type
severity: warning
escalate:
  when: "@.cluster =~ '^prod'"
  to: error
select: $.nodes[?(@.kind == 'managed')]
require:
  - path: ami_type
    one_of: [AL2023_x86_64_STANDARD, AL2023_ARM_64_STANDARD, BOTTLEROCKET_x86_64, BOTTLEROCKET_ARM_64]
message: "{ami_type} is not an approved AMI type"
