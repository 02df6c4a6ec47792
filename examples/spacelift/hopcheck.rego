# A plan policy (Rego v1) over the report that the after_plan hook writes.
package spacelift

report := input.third_party_metadata.custom.hopcheck

rank := {"note": 1, "warning": 2, "error": 3}

readable if {
	report.schema_version == 1
	rank[report.fail_on]
}

describe(finding) := sprintf("hopcheck [%s] %s: %s", [finding.rule, finding.address, finding.message])

deny contains "hopcheck left no report that this policy can read: see the after_plan hook" if not readable

deny contains message if {
	some problem in report.problems
	message := sprintf("hopcheck could not finish: %s", [problem.message])
}

deny contains describe(finding) if {
	some finding in report.findings
	rank[finding.severity] >= rank[report.fail_on]
}

# A warning holds an autodeploy run for review.
warn contains describe(finding) if {
	some finding in report.findings
	finding.severity == "warning"
	report.fail_on == "error"
}
