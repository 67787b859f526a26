package blueprint

import (
	"maps"
	"strconv"
	"time"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// handler is one function of this module's program.
type handler struct {
	id, name    string
	memoryMB    int
	timeout     time.Duration
	description string
}

// The functions. docs/performance.md has the measurements behind their memory.
// The state machine's task timeouts are ten seconds over these.
var (
	onEvent    = handler{"OnEvent", "onevent", 128, properties.PreflightTimeout, "checks a deploy, and starts the teardown when the stack is deleted"}
	isComplete = handler{"IsComplete", "iscomplete", 128, 30 * time.Second, "tells CloudFormation how the teardown ended"}
	drain      = handler{"Drain", "drain", 128, time.Minute, "stops installs and waits out their last task"}
	cloud      = handler{"Cloud", "cloud", 128, 2 * time.Minute, "does the AWS steps and writes the report"}
	worker     = handler{"Worker", "worker", oneVCPU, 2 * time.Minute, "removes Helm releases"}
	sweeper    = handler{"Sweep", "sweep", 256, 15 * time.Minute, "clears the VPC once the cluster has gone"}
)

func (h handler) path() string       { return h.id + "/Function/Resource" }
func (h handler) rolePath() string   { return h.id + "/Role/Resource" }
func (h handler) policyPath() string { return h.id + "/Policy/Resource" }
func (h handler) arn() string        { return arnOf(h.path()) }

func (d *design) function(h handler, variables object) Part {
	maps.DeleteFunc(variables, func(_ string, value any) bool { return value == nil })
	return Part{Path: h.path(), Type: "AWS::Lambda::Function", Properties: object{
		"Description":   "Helm teardown: " + h.description,
		"Runtime":       "provided.al2023",
		"Handler":       h.name,
		"Architectures": []string{d.architecture},
		"Code":          d.functions.location(),
		"MemorySize":    h.memoryMB,
		"Timeout":       int(h.timeout.Seconds()),
		"Role":          arnOf(h.rolePath()),
		"LoggingConfig": object{"LogGroup": refOf(logsPath)},
		"Environment":   whenTrue(len(variables) > 0).then(object{"Variables": variables}),
	}}
}

func (c Code) location() object { return object{"S3Bucket": c.Bucket, "S3Key": c.Key} }

// addFunction adds a function with a role of its own, which holds its permissions.
func (d *design) addFunction(h handler, variables object, statements []statement) {
	d.add(d.roleWith(h.rolePath(), lambdaService, append(d.logStatements(), statements...)))
	d.add(d.function(h, variables))
}

func (d *design) addDrain() {
	d.addFunction(drain, object{properties.EnvInstallMachine: orNil(d.installer)}, d.installStatements())
}

// addCloud also adds the log group that outlives the stack. The role's generated name keeps that group from colliding
// with the one of a teardown that this stack had before. So the policy, which names the group, cannot be inside the role.
func (d *design) addCloud() {
	role := d.role(cloud.rolePath(), lambdaService)
	role.Properties["Tags"] = ownedRoleTags
	d.add(role)
	d.addLogGroup(reportsPath, stackPrefix+refOf(cloud.rolePath()), "Retain")
	d.addPolicy(cloud.policyPath(), refOf(cloud.rolePath()), append(d.logStatements(), d.cloudStatements()...))
	function := d.function(cloud, object{
		properties.EnvReportGroup: refOf(reportsPath),
		properties.EnvSweepMode:   orNil(d.sweep.mode), properties.EnvSweepVPC: orNil(d.sweep.vpc), properties.EnvSweepVPCGoes: orNil(d.sweep.vpcGoes),
	})
	function.DependsOn = []string{cloud.policyPath()}
	d.add(function)
}

func (d *design) workerRoleArn() string {
	return d.absent(d.workerRole.Arn).choose(arnOf(WorkerRolePath), d.workerRole.Arn)
}

// addWorker keeps the policy outside the role, since the policy names the cluster and the cluster may name the role.
// No other function is ever in a VPC: there it needs NAT to reach AWS, and its network interfaces are slow to go.
func (d *design) addWorker() {
	role := d.role(WorkerRolePath, lambdaService)
	role.when = d.absent(d.workerRole.Arn)
	d.add(role)
	function := d.function(worker, object{
		// Go's collector works harder before Lambda would end the process. Lambda's MB is a MiB, so as many
		// million bytes are 95% of it, and a template can write that without arithmetic.
		"GOMEMLIMIT":              d.workerMemory + "000000",
		properties.EnvClusterRole: orNil(d.kubectlRole),
	})
	if role.when != never || d.workerRole.Mutable {
		d.addPolicy(worker.policyPath(), role.when.choose(refOf(WorkerRolePath), d.workerRole.Name), append(d.logStatements(), d.workerStatements()...))
		// Lambda needs the role's permissions both to make network interfaces and to remove them.
		function.DependsOn = []string{worker.policyPath()}
	}
	groups := d.groups
	if d.ownGroup != nil {
		groups = []string{d.addSecurityGroup()}
	}
	maps.Copy(function.Properties, object{
		"Role": d.workerRoleArn(), "MemorySize": number(d.workerMemory),
		"VpcConfig": d.inVpc.then(object{"SubnetIds": d.subnets, "SecurityGroupIds": groups}),
	})
	d.add(function)
	d.add(Part{Path: accessPath, Type: "AWS::EKS::AccessEntry", when: d.accessEntry, Properties: object{
		"ClusterName": d.text("ClusterName"), "PrincipalArn": arnOf(WorkerRolePath),
		"AccessPolicies": []any{object{
			"PolicyArn":   "arn:" + d.env.Partition + ":eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
			"AccessScope": object{"Type": "cluster"},
		}},
	}})
}

// number leaves a reference as it is.
func number(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return text
}

// addSecurityGroup gives the group's id. It keeps the rule in this construct, so that a cluster in another stack never refers back to it.
func (d *design) addSecurityGroup() string {
	https := func(rule object) object {
		maps.Copy(rule, object{"IpProtocol": "tcp", "FromPort": httpsPort, "ToPort": httpsPort})
		return rule
	}
	id := attribute(groupPath, "GroupId")
	d.add(Part{Path: groupPath, Type: "AWS::EC2::SecurityGroup", Properties: object{
		"GroupDescription": "Helm teardown worker", "VpcId": d.ownGroup.VpcID,
		"SecurityGroupEgress": []any{https(object{"CidrIp": "0.0.0.0/0", "Description": "The cluster and the EKS API"})},
	}})
	d.add(Part{Path: "WorkerIngress", Type: "AWS::EC2::SecurityGroupIngress", Properties: https(object{
		"GroupId": d.ownGroup.ClusterGroupID, "SourceSecurityGroupId": id, "Description": "Helm teardown worker",
	})})
	return id
}
