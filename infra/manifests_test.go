package infra_test

import (
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/infra"
)

// manifest holds one object, with a token in its name.
func manifest(scope constructs.Construct, cluster awseksv2.ICluster, id, apiVersion, kind string, after ...constructs.IDependable) awseksv2.KubernetesManifest {
	spec := map[string]any{"type": id}
	m := awseksv2.NewKubernetesManifest(scope, &id, &awseksv2.KubernetesManifestProps{Cluster: cluster, Manifest: &[]*map[string]any{{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": awscdk.Aws_REGION()}, "spec": spec,
	}}})
	m.Node().AddDependency(after...)
	return m
}

func TestAManifestOverWhichTheTeardownWouldRefuseGoesFirst(t *testing.T) {
	first := []string{
		"Shop/Gateway/Resource/Default", "Shop/Ingress/Resource/Default", "Shop/LoadBalancer/Resource/Default", "Shop/Pool/Resource/Default",
	}
	for name, c := range map[string]struct {
		props props
		first []string
	}{
		"by default":          {first: first},
		"scope all, blocking": {props: props{Scope: infra.ScopeAll, Strays: infra.StraysBlock}, first: first},
		"scope all":           {props: props{Scope: infra.ScopeAll}},
		"strays are deleted":  {props: props{Strays: infra.StraysDelete}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			cluster := kubectlCluster(a.stack, "prod")
			c.props.Cluster = cluster
			teardown := a.teardown(a.stack, c.props)
			controller := chart(a.stack, cluster, "controller")
			manifest(a.stack, cluster, "Pool", "karpenter.sh/v1", "NodePool", controller)
			manifest(a.stack, cluster, "Gateway", "gateway.networking.k8s.io/v1", "Gateway", controller)
			manifest(a.stack, cluster, "Ingress", "networking.k8s.io/v1", "Ingress", controller)
			manifest(a.stack, cluster, "LoadBalancer", "v1", "Service", controller)

			manifest(a.stack, cluster, "ClusterIP", "v1", "Service", controller)
			manifest(a.stack, cluster, "Role", "rbac.authorization.k8s.io/v1", "ClusterRole", controller)
			manifest(a.stack, cluster, "Class", "networking.k8s.io/v1", "IngressClass", controller)
			manifest(a.stack, cluster, "Deployment", "apps/v1", "Deployment", controller)
			manifest(a.stack, cluster, "AfterNoChart", "karpenter.sh/v1", "NodePool")
			manifest(a.stack, kubectlCluster(a.stack, "staging"), "Elsewhere", "karpenter.sh/v1", "NodePool", controller)

			tpl := a.synth(a.stack)

			assert.Equal(t, c.first, tpl.unordered(tpl.id(teardownPath)))
			for _, path := range c.first {
				assert.True(t, tpl.goesBefore(path, teardownPath), path)
			}
			assert.NotRegexp(t, "goesLate|cycle", warnings(teardown))
		})
	}
}

func TestAManifestThatAChartMayNeedStaysAndIsNamed(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	controller := chart(a.stack, cluster, "controller")
	waits := awseksv2.NewHelmChart(a.stack, new("Waits"), &awseksv2.HelmChartProps{Cluster: cluster, Chart: new("web"), Wait: new(true)})
	chart(a.stack, cluster, "web", manifest(a.stack, cluster, "Needed", "karpenter.sh/v1", "NodePool", waits))
	manifest(a.stack, cluster, "Beside", "karpenter.sh/v1", "NodePool", controller)
	manifest(a.stack, cluster, "Last", "karpenter.sh/v1", "NodePool", waits)

	tpl := a.synth(a.stack)

	assert.Equal(t, []string{"Shop/Last/Resource/Default"}, tpl.unordered(tpl.id(teardownPath)))
	assert.Contains(t, warnings(teardown), "Shop/Needed/Resource/Default is deleted after the teardown, because Shop/web/")
	assert.Contains(t, warnings(teardown), "Shop/Beside/Resource/Default is deleted after the teardown, because Shop/Waits/")
}
