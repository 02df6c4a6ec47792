version: 1
id: check-weakened
title: The change edits the check's own settings, and that hides something
severity: warning
select: $.weakenings[?(@.hidden)]
explain: hidden
message: "{description}"
description: |
  With `--base`, hopcheck checks your files twice: once with your `hopcheck.toml`, policies, snapshots, baseline and
  suppressions, and once with those of the base. This warning names each finding, unchecked entry, root or environment
  that your settings hide. Lowering a severity counts too, and so does a `fail_on` that lets a finding pass.

  Nothing suppresses this warning, and `[rules]` can only make it an error. It is gone once the change is merged.

  ## Example

  ```diff
  +# hopcheck:ignore imds-workload-breaks the driver gets its role next week
   resource "aws_eks_node_group" "general" {
  ```

  ## Remedy

  Read what is hidden. A suppression with a reason is a proper answer, so if you agree with it, merge. If your check
  fails on warnings, see [merge a suppression](../gate.md#merge-a-suppression).
