package infra_test

import (
	"regexp"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"
)

func manifest(scope constructs.Construct, cluster awseksv2.ICluster, kind, name string, after ...constructs.IDependable) awseksv2.KubernetesManifest {
	m := awseksv2.NewKubernetesManifest(scope, &name, &awseksv2.KubernetesManifestProps{Cluster: cluster, Manifest: &[]*map[string]any{{
		"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}, "spec": awscdk.Aws_REGION(),
	}}})
	m.Node().AddDependency(after...)
	return m
}

func TestADeleteMayReadOnlyTheTemplatesThatCanHoldManifests(t *testing.T) {
	for want, reach := range map[string]string{"": "", "stack": `{"Ref":"AWS::StackId"}`, "nested": ":stack/*"} {
		t.Run(want, func(t *testing.T) {
			a := newApp(t)
			cluster := kubectlCluster(a.stack, "prod")
			a.teardown(a.stack, props{Cluster: cluster})
			inner := awscdk.NewNestedStack(a.stack, new("Inner"), nil)
			controller := chart(a.stack, cluster, "controller")
			if home := map[string]awscdk.Stack{"stack": a.stack, "nested": inner}[want]; home != nil {
				manifest(home, cluster, "Service", "web", controller)
			}

			tpl := a.synth(a.stack)

			read, _ := tpl.at(teardownPath).Properties["ReadManifests"].(string)
			assert.Equal(t, want, read)
			granted := regexp.MustCompile(`cloudformation:GetTemplate.*"Sid":"ReadTemplate"`).FindString(encode(tpl.at("/OnEvent/Role/Resource").Properties))
			assert.Contains(t, granted, reach)
			assert.Equal(t, want == "", granted == "")
			assert.Empty(t, tpl.unordered(tpl.id(teardownPath)), "a manifest goes after the teardown")
		})
	}
}

func TestAPatchOfWhatAManifestHoldsGoesFirst(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	a.teardown(a.stack, props{Cluster: cluster})
	made := []constructs.IDependable{manifest(a.stack, cluster, "Namespace", "shop"), manifest(a.stack, cluster, "Service", "proxy")}
	chart(a.stack, cluster, "web",
		patch(a.stack, cluster, "OfItsObject", "default", "service/proxy", made...),
		patch(a.stack, cluster, "InItsNamespace", "shop", "serviceaccount/default", made...),
		patch(a.stack, cluster, "OfAnother", "default", "storageclass/fast", made...))

	tpl := a.synth(a.stack)

	assert.True(t, tpl.goesBefore("/OfItsObject/Resource/Default", teardownPath))
	assert.True(t, tpl.goesBefore("/InItsNamespace/Resource/Default", teardownPath))
	assert.True(t, tpl.goesBefore(teardownPath, "/OfAnother/Resource/Default"))
}

func TestANestedStackGoesFirstOnlyIfItsPatchWouldFailAfterTheTeardown(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	nested := func(id string) awscdk.Stack { return awscdk.NewNestedStack(a.stack, &id, nil) }
	own, parents, prepared := nested("Own"), nested("Parents"), nested("Prepared")
	patch(own, cluster, "Patch", "shop", "deployment/queue", chart(own, cluster, "queue"))
	chart(parents, cluster, "cache", patch(parents, cluster, "Patch", "shop", "deployment/web", chart(a.stack, cluster, "web")))
	chart(prepared, cluster, "store", patch(prepared, cluster, "Patch", "default", "storageclass/fast"))

	tpl := a.synth(a.stack)

	assert.True(t, tpl.goesBefore("/Own.NestedStackResource", teardownPath))
	assert.True(t, tpl.goesBefore("/Parents.NestedStackResource", teardownPath))
	assert.True(t, tpl.goesBefore(teardownPath, "/Prepared.NestedStackResource"))
	assert.Contains(t, warnings(teardown), "Shop/Own/Patch/Resource/Default patches an object that the teardown would delete")
}
