package infra

import (
	"errors"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// The ids of two children of an awseks cluster: the one that manages aws-auth, and the one that takes its place.
const (
	awsAuthID     = "AwsAuth"
	placeholderID = "AwsAuthPlaceholder"
)

// awsAuthOnly is the cluster, if awseks creates it and it takes no access entries.
func (c cluster) awsAuthOnly() (awseks.Cluster, bool) {
	if c.resource == nil || !isKind(c.resource, customClusterKind) {
		return nil, false
	}
	created := as[awseks.Cluster](c.Cluster)
	mode := created.AuthenticationMode()
	return created, mode == "" || mode == awseks.AuthenticationMode_CONFIG_MAP
}

// chooseRoles lets the worker in as CDK's own kubectl function gets in, if the cluster takes no access entries and
// belongs to another stack. That stack cannot name a role of this one, in aws-auth or in a trust policy, without a cycle.
func (t *HelmTeardown) chooseRoles() {
	created, ok := t.cluster.awsAuthOnly()
	if !ok || path(created.Stack()) == path(t.stack) || t.props.WorkerRole != nil || t.props.KubectlRole != nil {
		return
	}
	t.props.WorkerRole, t.props.KubectlRole = created.KubectlLambdaRole(), created.KubectlRole()
}

func (t *HelmTeardown) grantClusterAccess() {
	created, awsAuthOnly := t.cluster.awsAuthOnly()
	switch {
	case t.props.KubectlRole != nil:
		t.assume(t.props.KubectlRole)
	case t.props.WorkerRole != nil:
	case awsAuthOnly:
		t.grantWithoutAccessEntry(created)
	default:
		t.addAccessEntry()
	}
}

func (t *HelmTeardown) addAccessEntry() {
	awseks.NewCfnAccessEntry(t, new("Access"), &awseks.CfnAccessEntryProps{
		ClusterName:  t.cluster.ClusterName(),
		PrincipalArn: t.worker.role.RoleArn(),
		AccessPolicies: []any{&awseks.CfnAccessEntry_AccessPolicyProperty{
			PolicyArn:   jsii.Sprintf("arn:%s:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", *t.stack.Partition()),
			AccessScope: &awseks.CfnAccessEntry_AccessScopeProperty{Type: new("cluster")},
		}},
	})
	// A CfnCluster's mode can still be set after this construct is made.
	t.Node().AddValidation(&atSynth{func() error {
		if t.props.CfnCluster != nil && t.cluster.takesNoAccessEntries() {
			return errors.New("property CfnCluster: it takes no access entries. Set its AccessConfig's AuthenticationMode to " +
				"API_AND_CONFIG_MAP, or pass a WorkerRole or a KubectlRole that administers it")
		}
		return nil
	}})
}

// grantWithoutAccessEntry maps the worker in aws-auth only if CDK manages that ConfigMap anyway. CDK overwrites
// all of it, so to begin managing it would drop the nodes and users that EKS or an operator put there.
func (t *HelmTeardown) grantWithoutAccessEntry(created awseks.Cluster) {
	mapWorker := func() bool {
		if created.Node().TryFindChild(new(awsAuthID)) == nil {
			return false
		}
		created.AwsAuth().AddMastersRole(t.worker.role, nil)
		t.worker.access = resourcesUnder(created.AwsAuth())
		return true
	}
	if mapWorker() {
		return
	}
	// A node group that is added after this construct would make CDK manage it.
	onceTheAppIsBuilt(t, func() {
		if !mapWorker() {
			t.assume(created.KubectlRole())
			addAwsAuthPlaceholder(created)
		}
	})
}

// assume has the worker sign in to the cluster as another role. If this stack creates both roles, it adds the trust too.
func (t *HelmTeardown) assume(role awsiam.IRole) {
	t.worker.setenv(wiring.EnvClusterRole, *role.RoleArn())
	t.worker.allow(statement{sid: "AssumeKubectlRole", actions: []string{"sts:AssumeRole"}, resources: []string{*role.RoleArn()}})
	// Preflight does not read this. A change to it makes it check again.
	t.preflightResource.AddPropertyOverride(new("KubectlRoleArn"), role.RoleArn())

	if t.props.WorkerRole == nil && *awsiam.Role_IsRole(role) && path(role.Stack()) == path(t.stack) {
		as[awsiam.Role](role).AssumeRolePolicy().AddStatements(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions: jsii.Strings("sts:AssumeRole"), Principals: &[]awsiam.IPrincipal{t.worker.role},
		}))
	}
}

// addAwsAuthPlaceholder gives the logical id of CDK's aws-auth manifest to a manifest that does nothing.
//
// The first release of this construct always made CDK manage aws-auth. If that resource left the template of such a stack,
// CloudFormation would delete it, and with it the ConfigMap. Updated to another object, with no pruning, it lets go of the
// ConfigMap instead. A synth cannot tell how a stack was deployed, so every such cluster gets the placeholder.
func addAwsAuthPlaceholder(created awseks.Cluster) {
	if created.Node().TryFindChild(new(placeholderID)) != nil {
		return // another teardown of this stack added it
	}
	manifest := awseks.NewKubernetesManifest(created, new(placeholderID), &awseks.KubernetesManifestProps{
		Cluster: created, Overwrite: new(true), Prune: new(false),
		Manifest: &[]*map[string]any{{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": map[string]any{"name": "helm-teardown-placeholder", "namespace": "kube-system"},
		}},
	})
	resourcesUnder(manifest)[0].OverrideLogicalId(awsAuthLogicalID(created))
}

// awsAuthLogicalID asks the stack what it would call the manifest, since a stack may name its resources in its own way.
func awsAuthLogicalID(created awseks.Cluster) *string {
	defer created.Node().TryRemoveChild(new(awsAuthID))
	scope := constructs.Construct(created)
	for _, id := range []string{awsAuthID, "manifest", "Resource"} {
		scope = constructs.NewConstruct(scope, &id)
	}
	return created.Stack().GetLogicalId(awscdk.NewCfnResource(scope, new("Default"), &awscdk.CfnResourceProps{Type: new("Custom::Probe")}))
}
