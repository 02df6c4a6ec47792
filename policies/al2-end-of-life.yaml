version: 1
id: al2-end-of-life
title: Nodes run Amazon Linux 2, which ends at Kubernetes 1.32
severity: note
escalate:
  when: "@.al2_unsupported"
  to: error
select: $.nodes[?(@.runs_al2)]
explain: runs_al2
message: "{summary.runs_al2}"
fix: [al2023]
description: |
  EKS stopped publishing Amazon Linux 2 images on 2025-11-26, and has none for Kubernetes above 1.32. Above 1.32 the
  finding is an error. The finding also says what a move to AL2023 would break: workloads that need IMDS, a call of
  `bootstrap.sh`, a module's argument that would be dropped, or a path or command that AL2023 lacks.

  ## Remedy

  `hopcheck fix --strategy al2023` writes the whole move for every AL2 group. Add `--address` or `--environment` to
  move only some.
