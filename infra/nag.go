package infra

import "github.com/aws/aws-cdk-go/awscdk/v2"

// finding is a cdk-nag finding that is accepted. Without patterns it covers the whole rule.
type finding struct {
	rule, reason string
	patterns     []string
}

// suppress writes the metadata that cdk-nag 2 reads and the acknowledgements that cdk-nag 3 reads, so that an app need load neither.
// Version 3 has no patterns, so there a finding covers its whole rule on this one resource.
func suppress(resource awscdk.CfnResource, findings ...finding) {
	rules := make([]map[string]any, len(findings))
	for i, f := range findings {
		rules[i] = map[string]any{"id": "AwsSolutions-" + f.rule, "reason": f.reason}
		awscdk.Validations_Of(resource).Acknowledge(&awscdk.Acknowledgment{Id: new("AwsSolutions-" + f.rule), Reason: &f.reason})
		var appliesTo []map[string]string
		for _, pattern := range f.patterns {
			appliesTo = append(appliesTo, map[string]string{"regex": "/" + pattern + "/"})
		}
		if appliesTo != nil {
			rules[i]["applies_to"] = appliesTo
		}
	}
	resource.AddMetadata(new("cdk_nag"), map[string]any{"rules_to_suppress": rules})
}
