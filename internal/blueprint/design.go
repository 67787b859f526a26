package blueprint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/statemachine"
)

// The paths of the parts that others refer to. A deployed stack is updated in place only while they stay the same.
const (
	logsPath      = "Logs/Resource"
	reportsPath   = "Reports/Resource"
	machinePath   = "Workflow/Machine/Resource"
	preflightPath = "Check/Default"
	accessPath    = "Access"
	groupPath     = "WorkerSecurityGroup/Resource"
)

const (
	locatorVersion = 1
	httpsPort      = 443
)

// design is all that has been decided about a teardown. A construct fills it in from its app, and a plain template
// with references to its parameters. Its methods write the resources.
type design struct {
	conditions
	// path is the construct's, and address tells it from others in its stack, such as the one it is being renamed from.
	path, address string
	env           Env
	nested        bool
	// readsStack says that a delete reads the deployed stack. readsNested says that the cluster or its VPC is in a stack nested in it.
	readsStack, readsNested bool
	// readManifests is the value of that property, if it has one.
	readManifests string
	// properties are those of the teardown's resource and of its preflight. acting are the teardown's alone.
	properties, acting object

	functions, framework       Code
	architecture, workerMemory string
	// logDays is zero for logs that never expire.
	logDays                     int
	logKey, boundary, installer string

	// workerRole is empty if the worker has a role of its own.
	workerRole  Role
	kubectlRole string
	accessEntry when

	inVpc           when
	subnets, groups any
	// ownGroup is set if the worker gets a security group of its own.
	ownGroup *Network

	sweep sweepDesign

	made []Part
}

// parts lists each resource after those that it refers to.
func (d *design) parts() []Part {
	d.addLogGroup(logsPath, "", "Delete")
	d.addWorker()
	d.addDrain()
	d.addCloud()
	d.addWorkflow()
	d.addLocator()
	d.addProvider()
	if d.sweep.isPart {
		d.addSweep()
	}
	d.addCustomResources()
	return d.made
}

func (d *design) add(part Part) {
	if part.when != never {
		d.made = append(d.made, part)
	}
}

// text is a property that is a string, or "" if it is absent.
func (d *design) text(property string) string {
	value, _ := d.properties[property].(string)
	return value
}

func (d *design) addLogGroup(path, name, removal string) {
	d.add(Part{Path: path, Type: "AWS::Logs::LogGroup", Removal: removal, Properties: object{
		"LogGroupName": orNil(name), "RetentionInDays": orNil(d.logDays), "KmsKeyId": d.given(d.logKey).then(d.logKey),
	}})
}

// stackNamePrefix begins the names of the parameters and the retained log groups of every stack of this name.
var stackNamePrefix = awsname.NamePrefix(ref("AWS::StackName"))

// stackUUID is the end of the stack's id, which a later stack of the same name does not share.
var stackUUID = field(ref("AWS::StackId"), "/", 2)

var stackPrefix = stackNamePrefix + stackUUID + "/"

func (d *design) addWorkflow() {
	const role, logs = "Workflow/Role/Resource", "Workflow/Logs/Resource"
	d.add(d.roleWith(role, statesService, workflowStatements()))
	// Under this prefix a group takes no room in the account's one, size-limited resource policy for logs.
	d.addLogGroup(logs, "/aws/vendedlogs/states/"+refOf(role), "Delete")

	var definition bytes.Buffer
	_ = json.Compact(&definition, []byte(statemachine.Definition)) // its own tests parse it
	arns := strings.NewReplacer("${DrainFunctionArn}", drain.arn(), "${WorkerFunctionArn}", worker.arn(), "${CloudFunctionArn}", cloud.arn())
	d.add(Part{Path: machinePath, Type: "AWS::StepFunctions::StateMachine", Removal: "Delete", Properties: object{
		"DefinitionString":     arns.Replace(definition.String()),
		"RoleArn":              arnOf(role),
		"TracingConfiguration": object{"Enabled": true},
		"LoggingConfiguration": object{
			"Destinations": []any{object{"CloudWatchLogsLogGroup": object{"LogGroupArn": arnOf(logs)}}},
			// The execution's data stays out of the log: its input may hold chart values.
			"Level": "ALL", "IncludeExecutionData": false,
		},
	}})
}

// addLocator tells the CLI where this teardown's parts are, since a resource's properties cannot be read back.
func (d *design) addLocator() {
	// None of these values needs escaping.
	const format = `{"cluster":"%s","project":"%s","region":"%s","reportLogGroup":"%s","stateMachineArn":"%s","version":%d}`
	d.add(Part{Path: "Locator", Type: "AWS::SSM::Parameter", Properties: object{
		"Name":        stackPrefix + "teardowns/" + d.address,
		"Description": "Where the helm-teardown CLI finds this stack's teardown",
		"Type":        "String",
		"Value":       fmt.Sprintf(format, d.text("ClusterName"), d.text("ProjectName"), d.env.Region, refOf(reportsPath), refOf(machinePath), locatorVersion),
	}})
}

// addCustomResources adds the teardown, and before it the preflight check, so that properties which fail that check
// are never those of a Delete.
func (d *design) addCustomResources() {
	checked := maps.Clone(d.properties)
	// If an upgrade is rolled back, the check's Delete reaches an earlier onevent, which takes it for a teardown's.
	// Without OnRemoval that does nothing to a stack that lives on.
	checked[properties.CheckedOnRemoval] = checked["OnRemoval"]
	delete(checked, "OnRemoval")
	// The check reads none of these. A change to one makes it check again.
	maps.Copy(checked, object{
		"WorkerRoleArn": d.workerRoleArn(), "KubectlRoleArn": orNil(d.kubectlRole), "WorkerSubnetIds": d.inVpc.then(d.subnets),
		"InstallStateMachineArn": orNil(d.installer), "WorkerAccessEntry": d.accessEntry.then(refOf(accessPath)),
	})
	check := customResource(preflightPath, properties.PreflightType, arnOf(frameworkOnEventPath), checked)
	for _, part := range d.made {
		if part.when == always { // DependsOn may not name the others, and the check refers to them
			check.DependsOn = append(check.DependsOn, part.Path)
		}
	}
	d.add(check)

	acting := maps.Clone(d.properties)
	maps.Copy(acting, d.acting)
	teardown := customResource(TeardownPath, properties.TeardownType, arnOf(frameworkOnEventPath), acting)
	teardown.DependsOn = []string{preflightPath}
	d.add(teardown)
}

func customResource(path, kind, serviceToken string, p object) Part {
	p["ServiceToken"], p["ServiceTimeout"] = serviceToken, "3600"
	return Part{Path: path, Type: kind, Properties: p, Removal: "Delete"}
}
