package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

func (t *HelmTeardown) apply(edit blueprint.Edit, resources map[string]awscdk.CfnResource) {
	resource, other := resources[edit.Path], resources[edit.Other]
	switch edit.Op {
	case blueprint.AddDependency:
		addDependency(resource, other)
	case blueprint.RemoveDependency:
		resource.RemoveResourceDependency(other)
	case blueprint.CopyCondition:
		resource.CfnOptions().SetCondition(other.CfnOptions().Condition())
	case blueprint.SetProperty:
		resource.AddPropertyOverride(&edit.Key, edit.Value)
	case blueprint.SetMetadata:
		resource.AddMetadata(&edit.Key, edit.Value)
	case blueprint.ShareLogKey:
		t.props.LogEncryptionKey.AddToResourcePolicy(awsiam.PolicyStatement_FromJson(edit.Value), nil)
	case blueprint.TrustWorker:
		role := t.kubectlRole
		if role == nil {
			role = as[awseks.Cluster](t.props.Cluster).KubectlRole()
		}
		as[awsiam.Role](role).AssumeRolePolicy().AddStatements(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions: jsii.Strings("sts:AssumeRole"), Principals: &[]awsiam.IPrincipal{t.workerRole},
		}))
	case blueprint.MapWorker:
		as[awseks.Cluster](t.props.Cluster).AwsAuth().AddMastersRole(t.workerRole, nil)
	case blueprint.ReplaceAwsAuth:
		replaceAwsAuth(as[awseks.Cluster](t.props.Cluster), edit.Key, edit.Value.(map[string]any))
	}
}

func replaceAwsAuth(created awseks.Cluster, id string, object map[string]any) {
	if created.Node().TryFindChild(&id) != nil {
		return // another teardown of this stack has done it
	}
	manifest := awseks.NewKubernetesManifest(created, &id, &awseks.KubernetesManifestProps{
		Cluster: created, Overwrite: new(true), Prune: new(false), Manifest: &[]*map[string]any{&object},
	})
	// A stack may name its resources in its own way, so it is asked what it would call CDK's manifest.
	defer created.Node().TryRemoveChild(new(awsAuthID))
	scope := constructs.Construct(created)
	for _, id := range []string{awsAuthID, "manifest", "Resource"} {
		scope = constructs.NewConstruct(scope, &id)
	}
	probe := awscdk.NewCfnResource(scope, new("Default"), &awscdk.CfnResourceProps{Type: new("Custom::Probe")})
	resourcesUnder(manifest)[0].OverrideLogicalId(created.Stack().GetLogicalId(probe))
}
