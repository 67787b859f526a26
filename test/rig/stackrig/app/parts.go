package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/infra"
)

// part is a stackrig.Part.
type part struct {
	ID, Stack, Chart, Namespace, Patch string
	After                              []string
	Retained, Addon                    bool
	Values                             map[string]any
	Manifest                           []*map[string]any
}

var (
	applyPatch   = map[string]any{"spec": map[string]any{"revisionHistoryLimit": 1}}
	restorePatch = map[string]any{"spec": map[string]any{"revisionHistoryLimit": 10}}
)

func (d design) addWithParts(app awscdk.App) {
	home := awscdk.NewStack(app, &d.Name, nil)
	cluster, add := d.clusterForParts(home)
	if d.RetainCluster {
		for _, id := range []string{"Vpc", "Cluster"} {
			awscdk.RemovalPolicies_Of(home.Node().FindChild(&id)).Retain(nil)
		}
	}
	stacks, made := map[string]awscdk.Stack{"": home}, map[string]constructs.Construct{}
	for _, p := range d.Parts {
		switch {
		case stacks[p.Stack] != nil:
		case p.Stack == "nested":
			stacks[p.Stack] = awscdk.NewNestedStack(home, new("Inner"), nil)
		default:
			stacks[p.Stack] = awscdk.NewStack(app, new(d.Name+"-"+p.Stack), nil)
		}
		made[p.ID] = add(stacks[p.Stack], p)
		for _, id := range p.After {
			made[p.ID].Node().AddDependency(made[id])
		}
		if p.Retained {
			awscdk.RemovalPolicies_Of(made[p.ID]).Retain(nil)
		}
	}
	for _, stack := range []awscdk.Stack{home, stacks["apps"]} {
		if stack != nil && d.Props != nil {
			d.addTeardown(stack, cluster)
		}
	}
}

// clusterForParts makes the cluster with one of CDK's two modules, and gives the function that adds a part with the same.
func (d design) clusterForParts(home awscdk.Stack) (infra.Cluster, func(awscdk.Stack, part) constructs.Construct) {
	if d.Layout == "awseks" {
		cluster := d.configMapCluster(home, newVpc(home))
		return cluster, func(stack awscdk.Stack, p part) constructs.Construct { return p.addV1(stack, cluster) }
	}
	cluster := awseksv2.NewCluster(home, new("Cluster"), &awseksv2.ClusterProps{
		ClusterName: &d.Name, Version: awseksv2.KubernetesVersion_V1_34(), Vpc: newVpc(home), EndpointAccess: awseksv2.EndpointAccess_PUBLIC(),
		KubectlProviderOptions: &awseksv2.KubectlProviderOptions{KubectlLayer: emptyLayer(home, "Kubectl"), AwscliLayer: emptyLayer(home, "Cli")},
	})
	return cluster, func(stack awscdk.Stack, p part) constructs.Construct { return p.addV2(stack, cluster) }
}

func (p part) addV1(stack awscdk.Stack, cluster awseks.Cluster) constructs.Construct {
	switch {
	case p.Chart != "":
		return awseks.NewHelmChart(stack, &p.ID, &awseks.HelmChartProps{Cluster: cluster, Chart: &p.Chart, Namespace: &p.Namespace, Release: &p.ID, Values: p.values()})
	case p.Patch != "":
		return awseks.NewKubernetesPatch(stack, &p.ID, &awseks.KubernetesPatchProps{
			Cluster: cluster, ResourceNamespace: &p.Namespace, ResourceName: new("deployment/" + p.Patch), ApplyPatch: &applyPatch, RestorePatch: &restorePatch,
		})
	case p.Addon:
		return awseks.NewAddon(stack, &p.ID, &awseks.AddonProps{Cluster: cluster, AddonName: new("aws-ebs-csi-driver")})
	}
	return awseks.NewKubernetesManifest(stack, &p.ID, &awseks.KubernetesManifestProps{Cluster: cluster, Manifest: p.manifest(stack)})
}

func (p part) addV2(stack awscdk.Stack, cluster awseksv2.Cluster) constructs.Construct {
	switch {
	case p.Chart != "":
		return awseksv2.NewHelmChart(stack, &p.ID, &awseksv2.HelmChartProps{Cluster: cluster, Chart: &p.Chart, Namespace: &p.Namespace, Release: &p.ID, Values: p.values()})
	case p.Patch != "":
		return awseksv2.NewKubernetesPatch(stack, &p.ID, &awseksv2.KubernetesPatchProps{
			Cluster: cluster, ResourceNamespace: &p.Namespace, ResourceName: new("deployment/" + p.Patch), ApplyPatch: &applyPatch, RestorePatch: &restorePatch,
		})
	case p.Addon:
		return awseksv2.NewAddon(stack, &p.ID, &awseksv2.AddonProps{Cluster: cluster, AddonName: new("aws-ebs-csi-driver")})
	}
	return awseksv2.NewKubernetesManifest(stack, &p.ID, &awseksv2.KubernetesManifestProps{Cluster: cluster, Manifest: p.manifest(stack)})
}

func (p part) values() *map[string]any {
	if p.Values == nil {
		return nil
	}
	return &p.Values
}

// manifest gives each object a token that only CloudFormation can evaluate, as a role's ARN is in a real app.
func (p part) manifest(stack awscdk.Stack) *[]*map[string]any {
	for _, o := range p.Manifest {
		(*o)["metadata"].(map[string]any)["annotations"] = map[string]any{"rig.test/token": awscdk.Fn_Base64(stack.Region())}
	}
	return &p.Manifest
}
