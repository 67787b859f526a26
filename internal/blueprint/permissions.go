package blueprint

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// logKeyActions is what CloudWatch Logs does with a key in order to write and read a log group.
var logKeyActions = []string{"kms:Encrypt", "kms:Decrypt", "kms:GenerateDataKey", "kms:DescribeKey"}

func (d *design) logsService() string { return "logs." + d.env.Region + ".amazonaws.com" }

// shareLogKey is a statement for the key's own policy. It names no single log group, since each of them refers to the key,
// and has no id, since several teardowns may share the key.
func (d *design) shareLogKey() object {
	use := statement{
		actions: append([]string{"kms:ReEncrypt*", "kms:GenerateDataKey*"}, logKeyActions...), resources: everything,
		conditions: object{"ArnLike": object{"kms:EncryptionContext:aws:logs:arn": d.arn("logs", "log-group:*")}},
	}.render()
	use["Principal"] = object{"Service": d.logsService()}
	return use
}

// useLogKey lets CloudWatch Logs use the key, if there is one, on behalf of a function that writes its log.
func (d *design) useLogKey() statement {
	return statement{
		sid: "UseLogKey", actions: logKeyActions, resources: []string{d.logKey}, when: d.given(d.logKey),
		conditions: object{"StringEquals": object{"kms:ViaService": d.logsService()}},
	}
}

func (d *design) logStatements() []statement {
	return []statement{writeLogs("WriteLogs", logsPath), d.useLogKey()}
}

// writeLogs does not allow creating the group, so that one which has been deleted stays deleted.
func writeLogs(sid, group string) statement {
	return statement{sid: sid, actions: []string{"logs:CreateLogStream", "logs:PutLogEvents"}, resources: []string{arnOf(group)}}
}

func (d *design) fenceArn() string {
	return d.arn("ssm", "parameter"+awsname.Fence(d.text("ProjectName"), d.env.Region))
}

func (d *design) describeCluster() statement {
	return statement{sid: "DescribeCluster", actions: []string{"eks:DescribeCluster"}, resources: []string{d.arn("eks", "cluster/"+d.text("ClusterName"))}}
}

// readTemplate lets a function find out what the deployed stack deletes.
func (d *design) readTemplate(stackID string, w when) statement {
	s := statement{
		sid: "ReadTemplate", resources: []string{stackID}, when: w,
		actions: []string{"cloudformation:GetTemplate", "cloudformation:DescribeStacks", "cloudformation:ListStackResources"},
	}
	if d.readsNested {
		s.resources, s.wildcard = []string{d.arn("cloudformation", "stack/*")}, "The cluster or its VPC is in a nested stack, which this role cannot refer to."
	}
	return s
}

func (d *design) onEventStatements() []statement {
	stacks := statement{
		sid: "DescribeStackAndRoot", actions: []string{"cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"},
		resources: []string{ref("AWS::StackId")},
	}
	if d.nested {
		stacks.resources, stacks.wildcard = []string{d.arn("cloudformation", "stack/*")}, "A nested stack cannot know the id of its root."
	}
	templates := d.readTemplate(ref("AWS::StackId"), whenTrue(d.readsStack || d.readManifests != ""))
	if d.readManifests == properties.ManifestsNested {
		templates.resources, templates.wildcard = []string{d.arn("cloudformation", "stack/*")}, "A manifest is in a nested stack, which this role cannot refer to."
	}
	return append([]statement{
		stacks,
		templates,
		d.readRootTemplate(),
		{sid: "RaiseFence", actions: []string{"ssm:PutParameter"}, resources: []string{d.fenceArn()}},
		{sid: "LiftFence", actions: []string{"ssm:DeleteParameter"}, resources: []string{d.fenceArn()}},
		{sid: "StartTeardown", actions: []string{"states:StartExecution", "states:ListExecutions"}, resources: []string{refOf(machinePath)}},
		onExecutions("StopEarlierTeardown", refOf(machinePath), "states:StopExecution", "states:DescribeExecution"),
		invoke("AskWorker", worker.arn()),
	}, d.installStatements()...)
}

func (d *design) installStatements() []statement {
	if d.installer == "" {
		return nil
	}
	return d.onlyIf(d.given(d.installer),
		statement{sid: "ListInstalls", actions: []string{"states:ListExecutions"}, resources: []string{machinePart(d.installer, "stateMachine")}},
		onExecutions("StopInstalls", d.installer, "states:StopExecution", "states:DescribeExecution"),
	)
}

func (d *design) workerStatements() []statement {
	return []statement{d.describeCluster(), {
		sid: "JoinVpc", resources: everything, when: d.inVpc,
		actions: []string{
			"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
			"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
		},
		wildcard: "Lambda requires these on every resource for a function in a VPC.",
	}, {
		sid: "AssumeKubectlRole", actions: []string{"sts:AssumeRole"}, resources: []string{d.kubectlRole}, when: d.given(d.kubectlRole),
	}}
}

func workflowStatements() []statement {
	return []statement{invoke("RunTasks", drain.arn(), worker.arn(), cloud.arn()), {
		sid: "LogAndTrace", resources: everything, wildcard: "Log delivery and X-Ray have no resource-level permissions.",
		actions: []string{
			"logs:CreateLogDelivery", "logs:GetLogDelivery", "logs:UpdateLogDelivery", "logs:DeleteLogDelivery", "logs:ListLogDeliveries",
			"logs:PutResourcePolicy", "logs:DescribeResourcePolicies", "logs:DescribeLogGroups",
			"xray:PutTraceSegments", "xray:PutTelemetryRecords", "xray:GetSamplingRules", "xray:GetSamplingTargets",
		},
	}}
}

// findLeftoverActions list what controllers make, what the sweep removes, and the cluster's data.
var findLeftoverActions = []string{
	"ec2:DescribeNetworkInterfaces", "ec2:DescribeVpcEndpoints", "ec2:DescribeLaunchTemplates", "iam:ListInstanceProfiles",
	"elasticloadbalancing:DescribeLoadBalancers", "elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:DescribeTags",
	"elasticloadbalancing:DescribeLoadBalancerAttributes", "elasticloadbalancing:DescribeTargetHealth", "elasticloadbalancing:DescribeInstanceHealth",
	"ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules",
	"ec2:DescribeVolumes", "ec2:DescribeSnapshots", "logs:DescribeLogGroups",
}

const noResourceLevel = "These read-only actions have no resource-level permissions."

func (d *design) readInstanceProfiles() statement {
	return statement{
		sid: "ReadInstanceProfiles", actions: []string{"iam:GetInstanceProfile"}, resources: []string{d.instanceProfileArn("*")},
		wildcard: "Karpenter makes instance profiles at run time, and only their tags tie them to the cluster.",
	}
}

func (d *design) cloudStatements() []statement {
	cluster, registry := d.text("ClusterName"), d.text("RegistryRegion")
	return slices.Concat([]statement{
		d.describeCluster(),
		writeLogs("WriteReport", reportsPath),
		{sid: "ReadFence", actions: []string{"ssm:GetParameterHistory"}, resources: []string{d.fenceArn()}},
		{
			sid: "UseOverrides", actions: []string{"ssm:GetParameter", "ssm:DeleteParameter"},
			resources: []string{d.arn("ssm", "parameter"+stackNamePrefix+"*")}, wildcard: "The parameters of this one stack.",
		},
		{
			// Granted in either scope, since an override can change the scope.
			sid: "FindLeftovers", actions: findLeftoverActions,
			resources: everything, wildcard: noResourceLevel,
		},
		d.readInstanceProfiles(),
		{
			sid: "ListClusterParts", actions: []string{"eks:ListNodegroups", "eks:ListFargateProfiles", "eks:ListCapabilities"},
			resources: []string{d.arn("eks", "cluster/"+cluster)},
		},
		{
			sid: "DescribeClusterParts", actions: []string{"eks:DescribeNodegroup", "eks:DescribeFargateProfile", "eks:DescribeCapability"},
			resources: []string{d.arn("eks", "nodegroup/"+cluster+"/*"), d.arn("eks", "fargateprofile/"+cluster+"/*"), d.arn("eks", "capability/"+cluster+"/*")},
			wildcard:  "The node groups, Fargate profiles and capabilities of this one cluster.",
		},
		{sid: "ReadStack", actions: []string{"cloudformation:DescribeStacks", "cloudformation:ListStackResources"}, resources: []string{ref("AWS::StackId")}},
		d.readTemplate(ref("AWS::StackId"), d.mayBe(d.sweep.vpcGoes, "true")),
		{
			sid: "DeleteHostname", actions: []string{"ssm:DeleteParameter"}, when: d.given(registry),
			resources: []string{d.arnIn(registry, "ssm", "parameter/"+d.text("ProjectName")+"/alb-hostname-"+d.env.Region)},
		},
	}, d.acceleratorStatements(), d.markData(), d.onlyIf(d.deletesLeftovers(), d.deleteLeftovers()...))
}

func (d *design) acceleratorStatements() []statement {
	group := d.text("EndpointGroupArn")
	return d.onlyIf(d.given(group), statement{
		sid: "EmptyEndpointGroup", resources: []string{group},
		// AWS also checks RemoveEndpoints as an update of the group.
		actions: []string{"globalaccelerator:DescribeEndpointGroup", "globalaccelerator:RemoveEndpoints", "globalaccelerator:UpdateEndpointGroup"},
	}, statement{
		sid: "WatchAccelerator", actions: []string{"globalaccelerator:DescribeAccelerator"}, resources: []string{field(group, "/listener/", 0)},
	})
}
