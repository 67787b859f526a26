package main

import (
	"cmp"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/infra"
)

// addTo adds the design's stacks to the app. stackrig.Layout describes each layout.
func (d design) addTo(app awscdk.App) {
	if len(d.Parts) > 0 {
		d.addWithParts(app)
		return
	}
	switch d.Layout {
	case "awseks":
		stack := awscdk.NewStack(app, &d.Name, nil)
		d.addTeardown(stack, d.configMapCluster(stack, newVpc(stack)))
	case "cfn":
		d.addCfnCluster(awscdk.NewStack(app, &d.Name, nil))
	case "stacks":
		d.addStacks(app)
	default:
		d.build(awscdk.NewStack(app, &d.Name, nil))
	}
}

func (d design) addStacks(app awscdk.App) {
	stack := func(part string) awscdk.Stack { return awscdk.NewStack(app, new(d.Name+"-"+part), nil) }
	network, platform, addons, workloads := stack("network"), stack("cluster"), stack("addons"), stack("workloads")
	cluster := d.configMapCluster(platform, newVpc(network))

	balancer := awseks.NewHelmChart(addons, new("Balancer"), &awseks.HelmChartProps{
		Cluster: cluster, Chart: new("load-balancer-controller"), Namespace: new("kube-system"), Release: new("balancer"),
	})
	awseks.NewKubernetesManifest(addons, new("Dashboard"), &awseks.KubernetesManifestProps{Cluster: cluster, Manifest: &[]*map[string]any{{
		"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
		"metadata": map[string]any{"name": "dashboard", "namespace": "kube-system", "finalizers": []string{"ingress.k8s.aws/resources"}},
		"spec": map[string]any{
			"ingressClassName": "alb",
			"defaultBackend":   map[string]any{"service": map[string]any{"name": "dashboard", "port": map[string]any{"number": 80}}},
		},
	}}}).Node().AddDependency(balancer)
	store := awseks.NewHelmChart(workloads, new("Store"), &awseks.HelmChartProps{
		Cluster: cluster, Chart: new("app"), Namespace: new("shop"), Release: new("store"),
		Values: &map[string]any{"ingress": true, "finalizeAfter": "2s"},
	})
	awseks.NewKubernetesPatch(workloads, new("Patch"), &awseks.KubernetesPatchProps{
		Cluster: cluster, ResourceNamespace: new("shop"), ResourceName: new("deployment/store"),
		ApplyPatch:   &map[string]any{"spec": map[string]any{"revisionHistoryLimit": 1}},
		RestorePatch: &map[string]any{"spec": map[string]any{"revisionHistoryLimit": 10}},
	}).Node().AddDependency(store)

	workloads.AddStackDependency(addons, nil)
	for _, stack := range []awscdk.Stack{platform, addons, workloads} {
		d.addTeardown(stack, cluster)
	}
}

func (d design) addCfnCluster(stack awscdk.Stack) {
	props := *d.Props
	props.CfnCluster = awseks.NewCfnCluster(stack, new("Cluster"), &awseks.CfnClusterProps{
		Name: &d.Name, RoleArn: new("arn:aws:iam::123456789012:role/cluster"),
		AccessConfig:       &awseks.CfnCluster_AccessConfigProperty{AuthenticationMode: new("API")},
		ResourcesVpcConfig: &awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: newVpc(stack).SelectSubnets(nil).SubnetIds},
	})
	d.Props = &props
	d.addTeardown(stack, nil)
}

// configMapCluster takes no access entries, and has no nodes for CDK to map in aws-auth.
func (d design) configMapCluster(stack awscdk.Stack, vpc awsec2.IVpc) awseks.Cluster {
	return awseks.NewCluster(stack, new("Cluster"), &awseks.ClusterProps{
		ClusterName: &d.Name, Version: awseks.KubernetesVersion_V1_34(), Vpc: vpc, DefaultCapacity: new(0.0),
		EndpointAccess: awseks.EndpointAccess_PUBLIC(),
		KubectlLayer:   emptyLayer(stack, "Kubectl"), AwscliLayer: emptyLayer(stack, "Cli"),
	})
}

// emptyLayer is enough for the rig's kubectl function, which is a stand-in.
func emptyLayer(stack awscdk.Stack, id string) awslambda.ILayerVersion {
	return awslambda.LayerVersion_FromLayerVersionArn(stack, &id, new("arn:aws:lambda:us-east-1:123456789012:layer:"+strings.ToLower(id)+":1"))
}

func newVpc(stack awscdk.Stack) awsec2.Vpc {
	return awsec2.NewVpc(stack, new("Vpc"), &awsec2.VpcProps{MaxAzs: new(2.0), NatGateways: new(1.0)})
}

func (d design) addTeardown(scope constructs.Construct, cluster infra.Cluster) *infra.HelmTeardown {
	props := *d.Props
	props.Cluster = cluster
	props.Architecture = awslambda.Architecture_ARM_64()
	if d.Architecture == "x86_64" {
		props.Architecture = awslambda.Architecture_X86_64()
	}
	return infra.NewHelmTeardown(scope, cmp.Or(d.TeardownID, "Teardown"), &props)
}
