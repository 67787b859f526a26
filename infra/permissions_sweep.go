package infra

import "github.com/aws/aws-cdk-go/awscdk/v2/awslogs"

// sweepReads is all that a sweep in mode report may do.
func (t *HelmTeardown) sweepReads(reports awslogs.LogGroup) []statement {
	return append(t.useLogKey(), statement{
		sid: "UseReports", actions: []string{"logs:CreateLogStream", "logs:PutLogEvents", "logs:GetLogEvents"},
		resources: []string{*reports.LogGroupArn()},
	}, statement{
		sid: "DescribeStack", actions: []string{"cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"},
		resources: []string{*t.stack.StackId()},
	}, statement{
		// The role cannot name its own cluster, and it also asks whether another cluster of the VPC still exists.
		sid: "DescribeClusters", actions: []string{"eks:DescribeCluster"}, resources: []string{t.arn("eks", "cluster/*")},
	}, statement{
		sid: "FindRemains", actions: findLeftoverActions, resources: []string{"*"},
	}, statement{
		sid: "ReadInstanceProfiles", actions: []string{"iam:GetInstanceProfile"}, resources: []string{t.instanceProfileArn("*")},
	})
}

// sweepDeletes is what a sweep in mode delete may do besides.
func (t *HelmTeardown) sweepDeletes() []statement {
	notOfAStack := map[string]string{"aws:ResourceTag/aws:cloudformation:stack-id": "true"}
	// A shared VPC's ARN holds its owner's account.
	inVpc := map[string]string{"ec2:Vpc": "arn:" + *t.stack.Partition() + ":ec2:" + *t.stack.Region() + ":*:vpc/" + t.sweep.vpcID}
	statements := []statement{{
		sid: "SweepInterfaces", actions: []string{"ec2:DeleteNetworkInterface"}, resources: []string{t.arn("ec2", "network-interface/*")},
		conditions: map[string]any{"ArnLike": inVpc, "Null": notOfAStack},
	}, {
		sid: "SweepGroups", actions: append([]string{"ec2:DeleteSecurityGroup"}, revokeActions...), resources: []string{t.arn("ec2", "security-group/*")},
		conditions: map[string]any{"ArnLike": inVpc},
	}}
	if t.vpcGoes() {
		// IAM has no condition on an endpoint's VPC.
		statements = append(statements, statement{
			sid: "SweepGuardDutyEndpoint", actions: []string{"ec2:DeleteVpcEndpoints"}, resources: []string{t.arn("ec2", "vpc-endpoint/*")},
			conditions: map[string]any{"StringEquals": map[string]string{"aws:ResourceTag/GuardDutyManaged": "true"}},
		})
	}
	if !t.mayDeleteLeftovers() {
		return statements
	}
	// These are in no VPC, and the role cannot name the cluster.
	byKarpenter := map[string]string{"aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass": "false"}
	deleteProfile := []string{"iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile"}
	return append(statements, statement{
		sid: "SweepKarpenterProfiles", actions: deleteProfile, resources: []string{t.instanceProfileArn("*")},
		conditions: map[string]any{"Null": byKarpenter, "StringEquals": map[string]string{"aws:ResourceTag/topology.kubernetes.io/region": *t.stack.Region()}},
	}, statement{
		sid: "SweepEKSProfiles", actions: deleteProfile, resources: []string{t.instanceProfileArn("eks*")},
	}, statement{
		sid: "SweepLaunchTemplates", actions: []string{"ec2:DeleteLaunchTemplate"}, resources: []string{t.arn("ec2", "launch-template/*")},
		conditions: map[string]any{"Null": byKarpenter},
	})
}

func (t *HelmTeardown) instanceProfileArn(name string) string {
	return "arn:" + *t.stack.Partition() + ":iam::" + *t.stack.Account() + ":instance-profile/" + name
}
