package blueprint

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// FrameworkZip is the file name of CDK's Provider framework in a release.
const FrameworkZip = "framework.zip"

// The id and the address that the construct has in the plain templates. Logical ids and a parameter's name follow from them.
const (
	templateID      = "HelmTeardown"
	templateAddress = "c8d310fb585142e9"
)

// fromParameters is the part of a design that both templates have.
func fromParameters() *design {
	code := func(file string) Code { return Code{Bucket: ref("CodeBucket"), Key: ref("CodePrefix") + file} }
	return &design{
		conditions: conditions{}, path: "Template/" + templateID, address: templateAddress,
		env:        Env{Partition: ref("AWS::Partition"), Account: ref("AWS::AccountId"), Region: ref("AWS::Region")},
		nested:     true, // as it usually is
		properties: object{"Leftovers": ref("Leftovers"), "Ephemeral": ref("Ephemeral")},
		functions:  code(ZipName(ref("Architecture"))), framework: code(FrameworkZip), architecture: ref("Architecture"),
		logDays: threeMonths, logKey: ref("LogEncryptionKeyArn"), boundary: ref("PermissionsBoundaryArn"),
	}
}

// Template is the teardown as a plain CloudFormation template, in JSON.
func Template(version string) []byte {
	d := fromParameters()
	for _, name := range append(settings.Names(), "ClusterName", "Releases", "EndpointGroupArn", "RegistryRegion") {
		d.properties[name] = ref(name)
	}
	project := d.given(ref("ProjectName")).choose(ref("ProjectName"), ref("AWS::StackName"))
	d.properties["ProjectName"], d.properties["Region"] = project, d.env.Region
	d.acting = object{"OwnsCluster": "false", "Ephemeral" + properties.IfClusterStays: d.ephemeral().then("false")}
	d.installer, d.workerMemory = ref("InstallStateMachineArn"), ref("WorkerMemorySize")
	d.workerRole = Role{Arn: ref("WorkerRoleArn"), Name: d.given(ref("WorkerRoleName")).choose(ref("WorkerRoleName"), field(ref("WorkerRoleArn"), "/", 1))}
	d.accessEntry = d.absent(d.workerRole.Arn)
	subnets, groups := d.given(ref("SubnetIds")), d.given(ref("SecurityGroupIds"))
	d.inVpc, d.subnets, d.groups = d.both(subnets, groups), split(ref("SubnetIds"), ","), split(ref("SecurityGroupIds"), ",")
	d.sweep = sweepDesign{vpc: ref("SweepVpcId"), mode: d.given(ref("SweepVpcId")).choose(string(settings.SweepDelete), string(settings.SweepOff))}

	either := []any{d.conditions[string(subnets)], d.conditions[string(groups)]}
	return d.render(d.parts(), object{
		"Description": "helm-teardown " + version + ": removes an EKS cluster's Helm releases, in order, when this stack is deleted.",
		"Parameters":  parameters(version),
		"Rules": object{"Network": object{
			"RuleCondition": object{"Fn::Or": either},
			"Assertions":    []any{object{"Assert": object{"Fn::And": either}, "AssertDescription": "Give both SubnetIds and SecurityGroupIds, or neither."}},
		}},
		"Outputs": object{
			"FenceParameter": object{"Description": "SSM parameter that exists once a teardown has begun.", "Value": awsname.Fence(project, d.env.Region)},
			"WorkerRoleArn":  object{"Description": "Role that acts on the cluster.", "Value": d.workerRoleArn()},
		},
	})
}

// SweepTemplate is the sweep as a template of its own. The teardown's depends on the cluster, and the cluster has to depend on the sweep.
func SweepTemplate(version string) []byte {
	d := fromParameters()
	list := func(name string) any { return d.given(ref(name)).then(split(ref(name), ",")) }
	d.sweep = sweepDesign{
		mode: ref("Sweep"), vpc: ref("VpcId"), vpcGoes: ref("VpcGoes"), clusterStack: ref("ClusterStackId"), clusterID: ref("ClusterLogicalId"),
		clusterPattern: d.given(ref("ClusterName")).choose(ref("ClusterName"), "*"), identity: ref("ClusterName"),
		roles: list("NodeRoles"), profiles: list("InstanceProfiles"),
	}
	d.properties["ProjectName"] = d.given(ref("ProjectName")).choose(ref("ProjectName"), d.sweep.nestedNames())
	d.addLogGroup(reportsPath, stackPrefix+"sweep", "Retain")
	d.addSweep()
	return d.render(d.made, object{
		"Description": "helm-teardown " + version + ": clears an EKS cluster's VPC once the cluster has gone.",
		"Parameters":  sweepParameters(version),
	})
}

func (d *design) render(parts []Part, template object) []byte {
	resources := object{}
	for _, part := range parts {
		values := withLogicalIDs(expand(part.Properties))
		// cfn-lint flags a DependsOn that a reference already makes.
		var referred, dependsOn []string
		eachReference(values, func(id string) { referred = append(referred, id) })
		for _, path := range part.DependsOn {
			if id := logicalID(path); !slices.Contains(referred, id) {
				dependsOn = append(dependsOn, id)
			}
		}
		resources[logicalID(part.Path)] = object{
			"Type": part.Type, "Condition": orNil(part.when), "Properties": values, "DependsOn": whenTrue(dependsOn != nil).then(dependsOn),
			"DeletionPolicy": orNil(part.Removal), "UpdateReplacePolicy": orNil(part.Removal),
		}
	}
	template["AWSTemplateFormatVersion"], template["Conditions"], template["Resources"] = "2010-09-09", object(d.conditions), resources
	content, _ := json.MarshalIndent(withLogicalIDs(expand(template)), "", " ") // plain data
	return append(content, '\n')
}

// withLogicalIDs turns each reference to a part in an expanded value into CloudFormation's own.
func withLogicalIDs(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = withLogicalIDs(item)
		}
	case object:
		if target, ok := value[partFunction].([]any); ok {
			id := logicalID(target[0].(string))
			if target[1] == "Ref" {
				return object{"Ref": id}
			}
			return object{"Fn::GetAtt": []any{id, target[1]}}
		}
		for key, member := range value {
			value[key] = withLogicalIDs(member)
		}
	}
	return value
}

var notInLogicalID = regexp.MustCompile(`/Resource$|[^A-Za-z0-9]`)

// logicalID is the one that CDK gives to the part, which is what deployed templates have.
func logicalID(path string) string {
	path = templateID + "/" + strings.TrimSuffix(path, "/Default")
	hash := md5.Sum([]byte(path))
	return fmt.Sprintf("%s%X", notInLogicalID.ReplaceAllString(path, ""), hash[:4])
}
