package blueprint

import (
	"strconv"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// parameter is one input of the template, in the template's own form.
type parameter struct {
	Type           string
	Description    string
	Default        *string  `json:",omitempty"`
	AllowedValues  []string `json:",omitempty"`
	AllowedPattern string   `json:",omitempty"`
	MinValue       int      `json:",omitempty"`
	MaxValue       int      `json:",omitempty"`
}

func (p parameter) matching(pattern string) parameter {
	p.AllowedPattern = pattern
	return p
}

func required(description, pattern string) parameter {
	return parameter{Type: "String", Description: description, AllowedPattern: pattern}
}

func text(description, fallback string) parameter {
	return parameter{Type: "String", Description: description, Default: &fallback}
}

// choice has its default first.
func choice[T ~string](description string, values ...T) parameter {
	p := text(description, string(values[0]))
	for _, value := range values {
		p.AllowedValues = append(p.AllowedValues, string(value))
	}
	return p
}

func parameters(version string) map[string]parameter {
	defaults := settings.Settings{}.WithDefaults()
	return map[string]parameter{
		"CodeBucket":   required("S3 bucket, in this region, that holds the release's zips.", ".+"),
		"CodePrefix":   text("Key prefix of the zips. Use a new one for each version.", "helm-teardown/"+version+"/"),
		"Architecture": choice("Architecture of the functions.", arm64, x8664),

		"ClusterName":      required("EKS cluster that holds the releases. Without WorkerRoleArn, it must accept access entries.", `[0-9A-Za-z][-\w]{0,99}`),
		"SubnetIds":        text("For a private endpoint: subnets for the worker, separated by commas.", ""),
		"SecurityGroupIds": text("With SubnetIds: groups that the cluster lets in on port 443, separated by commas.", ""),

		"WorkerRoleArn":          text("Role for Lambda that already administers the cluster. Empty: a new role, with an access entry.", "").matching(`|arn:[-\w]+:iam::\d{12}:role/.+`),
		"WorkerRoleName":         text("That role's name, only if its ARN holds a path.", ""),
		"WorkerMemorySize":       {Type: "Number", Description: "The worker's memory in MB.", Default: new(strconv.Itoa(oneVCPU)), MinValue: oneVCPU, MaxValue: largestLambda},
		"PermissionsBoundaryArn": text("Managed policy to set as the permissions boundary of every new role.", "").matching(`|arn:[-\w]+:iam::\w+:policy/.+`),
		"LogEncryptionKeyArn":    text("KMS key for every log group. Its policy must let CloudWatch Logs use it.", "").matching(`|arn:[-\w]+:kms:[-\w]+:\d{12}:key/.+`),

		"Releases":       text(`JSON array of releases in install order, such as [{"name":"shop","namespace":"shop"}].`, ""),
		"Scope":          choice("Which releases go: the declared ones, or all in the cluster. Empty: all with Ephemeral, else declared.", "", settings.ScopeDeclared, settings.ScopeAll),
		"Exclude":        text("Releases that stay, as namespace/name, separated by commas.", ""),
		"Strays":         choice("Objects in no release that need a controller being removed. Empty: delete in scope all, else block.", "", settings.StraysBlock, settings.StraysDelete),
		"Data":           choice("Volume claims and outside infrastructure that no manifest holds. Empty: delete with Ephemeral, else keep.", "", settings.DataKeep, settings.DataDelete),
		"DeleteKinds":    text("Kinds to delete although they would be kept as data, as Kind.group or *.group, separated by commas.", ""),
		"KeepKinds":      text("Kinds to keep, as Kind.group or *.group, separated by commas.", ""),
		"Leftovers":      choice("AWS resources that outlive their objects, in scope all. Empty: delete with Ephemeral, else fail.", "", settings.LeftoversFail, settings.LeftoversReport, settings.LeftoversDelete),
		"Ephemeral":      choice("Nothing of the cluster is worth keeping. The stack around this one must delete it. Set the sweep's too.", "false", "true"),
		"SweepVpcId":     text("The VPC of a sweep that is set to delete. The teardown leaves the security groups there to it.", "").matching(`|vpc-[0-9a-f]+`),
		"Quiesce":        text("Deployments to scale to zero first, as namespace/name, separated by commas.", ""),
		"OnRemoval":      choice("What removing this stack from a root stack that lives on does.", settings.OnRemovalSkip, settings.OnRemovalTeardown),
		"Timeout":        text("Limit for the whole teardown. The default is the most allowed.", defaults.Timeout.String()),
		"ReleaseTimeout": text("Limit for one release.", defaults.ReleaseTimeout.String()),

		"InstallStateMachineArn": text("Standard workflow that installs charts, to be stopped and waited for.", ""),
		"Drain":                  choice("How long to wait for stopped installs.", settings.DrainObserved, settings.DrainFull),
		"InFlightSeconds":        text("How long a stopped install's last task can still run.", strconv.Itoa(*defaults.InFlightSeconds)),
		"ProjectName":            text("First part of the fence's name. Empty: this stack's name.", ""),

		"EndpointGroupArn": text("Global Accelerator endpoint group to empty first.", ""),
		"RegistryRegion":   text("Region of the parameter /<ProjectName>/alb-hostname-<region> to delete.", ""),
	}
}

func sweepParameters(version string) map[string]parameter {
	p := map[string]parameter{
		"ClusterStackId":   required("Id of the stack that creates the cluster: !Ref AWS::StackId.", `arn:[-\w]+:cloudformation:[-\w]+:\d{12}:stack/[-\w]+/[-\w]+`),
		"ClusterLogicalId": required("The cluster's logical id in that stack, as plain text.", `[0-9A-Za-z]{1,255}`),
		"ClusterName":      text("The cluster's name, if you choose it. It narrows the right to delete, and lets the sweep follow a replacement.", ""),
		"VpcId":            {Type: "AWS::EC2::VPC::Id", Description: "The cluster's VPC. No interface or security group outside it is deleted."},
		"VpcGoes":          choice("Whether that stack deletes the VPC too. Only then do GuardDuty's and Global Accelerator's remains go.", "false", "true"),
		"Sweep":            choice("What to do about the cluster's remains.", settings.SweepReport, settings.SweepDelete),
		"Leftovers":        choice("With delete, the sweep also removes load balancers, and Karpenter's instances, instance profiles and launch templates.", settings.LeftoversFail, settings.LeftoversReport, settings.LeftoversDelete),
		"Ephemeral":        choice("With Sweep and Leftovers set to delete, also delete the cluster's data, log groups and DNS records, and the reports.", "false", "true"),
		"ProjectName":      text("With Ephemeral: the teardown's ProjectName, if you have set one.", ""),
		"NodeRoles":        text("Names of the nodes' roles that the stack deletes, separated by commas.", ""),
		"InstanceProfiles": text("Names of the stack's own instance profiles that hold those roles, separated by commas.", ""),
	}
	shared := parameters(version)
	for _, name := range []string{"CodeBucket", "CodePrefix", "Architecture", "PermissionsBoundaryArn", "LogEncryptionKeyArn"} {
		p[name] = shared[name]
	}
	return p
}
