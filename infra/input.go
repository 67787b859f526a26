package infra

import (
	"io"
	"os"
	"reflect"

	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// describe gives what Check needs.
func (t *HelmTeardown) describe() blueprint.Input {
	return blueprint.Input{
		Teardown: t.asPeer(), Address: *t.Node().Addr(), Props: t.plainProps(),
		Env: blueprint.Env{
			Name: *t.stack.StackName(), RootName: *topLevel(t.stack).StackName(),
			Partition: *t.stack.Partition(), Account: *t.stack.Account(), Region: *t.stack.Region(),
		},
	}
}

func (t *HelmTeardown) asPeer() blueprint.Teardown {
	return blueprint.Teardown{Path: path(t), Stack: path(t.stack), Cluster: t.cluster.describe(), Triggers: t.input.Triggers}
}

func (t *HelmTeardown) plainProps() blueprint.Props {
	p := t.props
	plain := blueprint.Props{
		ChartList: p.ChartList, Scope: string(p.Scope), Strays: string(p.Strays), Data: string(p.Data), Leftovers: string(p.Leftovers),
		Sweep: string(p.Sweep), OnRemoval: string(p.OnRemoval), Drain: string(p.Drain), Ephemeral: p.Ephemeral,
		Exclude: p.Exclude, Quiesce: p.Quiesce, DeleteKinds: p.DeleteKinds, KeepKinds: p.KeepKinds,
		Timeout: p.Timeout, ReleaseTimeout: p.ReleaseTimeout, InFlight: p.InFlight,
		ProjectName: p.ProjectName, EndpointGroupArn: p.EndpointGroupArn, RegistryRegion: p.RegistryRegion, WorkerMemorySize: p.WorkerMemorySize,
	}
	for field, value := range reflect.ValueOf(p).Fields() {
		if isEmpty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0; !isEmpty {
			plain.Given = append(plain.Given, field.Name)
		}
	}
	for _, release := range p.Releases {
		plain.Releases = append(plain.Releases, blueprint.Release(release))
	}
	if p.ChartList != "" {
		var err error
		if plain.ChartListContent, err = readStart(p.ChartList, blueprint.MaxChartListBytes+1); err != nil {
			plain.ChartListError = err.Error()
		}
	}
	if p.Architecture != nil {
		plain.Architecture = *p.Architecture.Name()
	}
	if p.LogRetention != "" {
		days, _ := t.stack.Resolve(p.LogRetention).(float64) // only JavaScript knows the enum's values
		plain.LogRetention = int(days)
	}
	if p.LogEncryptionKey != nil {
		plain.LogEncryptionKey = *p.LogEncryptionKey.KeyArn()
	}
	return plain
}

func readStart(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

func (t *HelmTeardown) takeRoles(checked blueprint.Checked) {
	t.workerRole, t.kubectlRole = t.props.WorkerRole, t.props.KubectlRole
	if checked.BorrowRoles {
		created := as[awseks.Cluster](t.props.Cluster)
		t.workerRole, t.kubectlRole = created.KubectlLambdaRole(), created.KubectlRole()
	}
	t.input.WorkerRole, t.input.KubectlRole = describeRole(t.workerRole), describeRole(t.kubectlRole)
	if t.workerRole != nil {
		t.input.WorkerRole.Mutable = t.isMutable(t.workerRole)
	}
}

func describeRole(role awsiam.IRole) blueprint.Role {
	if role == nil {
		return blueprint.Role{}
	}
	described := blueprint.Role{Arn: *role.RoleArn(), Name: *role.RoleName()}
	if *awsiam.Role_IsRole(role) {
		described.Stack = path(role.Stack())
	}
	return described
}

// isMutable tries a policy, since only CDK knows which roles must not be changed, such as one imported as immutable.
func (t *HelmTeardown) isMutable(role awsiam.IRole) bool {
	id := new("Probe")
	defer t.Node().TryRemoveChild(id)
	probe := awsiam.NewPolicy(t, id, &awsiam.PolicyProps{PolicyName: t.Node().Addr()})
	role.AttachInlinePolicy(probe)
	probe.AddStatements(awsiam.NewPolicyStatement(nil))
	return *resourcesUnder(probe)[0].ShouldSynthesize()
}

// takeNetwork returns what the worker needs in order to reach AWS from its VPC.
func (t *HelmTeardown) takeNetwork(checked blueprint.Checked) []constructs.IDependable {
	vpc := t.props.Vpc
	if vpc == nil && checked.InVpc {
		vpc = t.cluster.vpc(t)
	}
	if vpc == nil {
		return nil
	}
	subnets := vpc.SelectSubnets(t.props.VpcSubnets)
	network := &blueprint.Network{VpcID: *vpc.VpcId(), HasPublic: *subnets.HasPublic}
	for _, id := range *subnets.SubnetIds {
		network.SubnetIDs = append(network.SubnetIDs, *id)
	}
	for _, group := range t.props.SecurityGroups {
		network.SecurityGroupIDs = append(network.SecurityGroupIDs, *group.SecurityGroupId())
	}
	network.ClusterGroupID, t.input.Network = t.cluster.securityGroupID(), network
	return []constructs.IDependable{subnets.InternetConnectivityEstablished}
}
