# The least that a policy for conftest must do to see a hop limit of 1 in a plan.
package main

after(type) := [entry | some entry in input.resource_changes; entry.type == type; entry.change.after != null]

deny contains entry.address if {
	some entry in after("aws_launch_template")
	some options in entry.change.after.metadata_options
	options.http_put_response_hop_limit == 1
}

deny contains entry.address if {
	some entry in after("aws_eks_node_group")
	entry.change.after.launch_template == []
	startswith(entry.change.after.ami_type, "AL2023")
}
