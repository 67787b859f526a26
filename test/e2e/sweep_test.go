package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

// nodeRole is the name of the first role that the sweep was told of.
func (s *scenario) nodeRole(template *stackrig.Template) string {
	roles := template.Resources[template.ID(stackrig.SweepType)].Properties["Roles"].([]any)
	return s.physicalID(roles[0].(map[string]any)["Ref"].(string))
}

func TestOneDestroyTakesTheVPCToo(t *testing.T) {
	s := begin(t)
	template := s.template(inAWS).Set("EndpointGroupArn", nil).Set("ReleaseTimeout", giveUpAfter)
	s.deploy(template)
	scene, group := vpcrig.Around(t, rig.Config(), s.name)
	// This node goes with the teardown, and only the teardown's record ties its second interface to the cluster.
	node := scene.Instance(vpcrig.KarpenterTags(s.name, "spot"), group)
	second := scene.PodInterface(node)
	scene.Attach(second, node)
	classic, classicGroup := scene.ClassicBalancer(s.name, "shop/old")
	scene.Rule(group, classicGroup, false)
	named := scene.ServiceGroup(s.name, "shop/older")
	scene.Rule(scene.NamedGroup("GlobalAccelerator", "test", nil), named, false)
	scene.PodInterface("i-long-gone", group)
	scene.GuardDuty()
	role, nodeClass := s.nodeRole(template), vpcrig.NodeClassTags(s.name, awsrig.Region)
	launched := []string{scene.InstanceProfile("eks-"+awsrig.Region+"-"+s.name+"-", role, nil), scene.InstanceProfile(s.name+"_", role, nodeClass), scene.LaunchTemplate(nodeClass)}
	volume := scene.Volume(vpcrig.ClaimTags(s.name))

	result := s.destroy()

	assert.Empty(t, scene.Surviving(append(launched, scene.VPC(), classic)...))
	assert.Contains(t, notes(result, report.Kept), "left for the sweep")
	status := s.helmTeardown(0, "status", "--stack", s.name)
	for _, fact := range []string{"The sweep after the cluster (delete) succeeded", second, volume + ": of claim shop/data (20 GiB)"} {
		assert.Contains(t, status, fact)
	}
	assert.Contains(t, s.helmTeardown(0, "leftovers", "--stack", s.name), "Still costs money\n  Volume "+volume)
}

func TestWithoutTheSweepTheStackFailsOnItsNetworkAndTheCLIClearsIt(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).SetSweep("Mode", "off"))
	s.installShop()
	scene, group := vpcrig.Around(t, rig.Config(), s.name)
	leaked := scene.PodInterface("i-long-gone", group)
	endpoint, _ := scene.GuardDuty()
	remove := []string{"leftovers", "--stack", s.name, "--delete", "--yes"}

	s.helmTeardown(1, remove...)
	assert.Contains(t, s.shown[len(s.shown)-1], "still runs 2 Helm releases")
	assert.Contains(t, s.helmTeardown(0, "leftovers", "--stack", s.name), "of shop/store is in use by shop/store")
	assert.Len(t, s.inAWS().LoadBalancers, 1)

	assert.Contains(t, s.delete("DELETE_FAILED"), "has dependencies and cannot be deleted")
	assert.Equal(t, "SUCCEEDED", s.lastTeardown().Status)
	assert.Len(t, scene.Surviving(leaked, group, endpoint), 3)
	assert.Regexp(t, `could not delete\n  \w+ \(AWS::EC2::Subnet\) subnet-\w+\n    .*has dependencies`, s.helmTeardown(1, "status", "--stack", s.name))

	s.helmTeardown(0, remove...)
	s.delete("DELETE_COMPLETE")
	assert.Empty(t, scene.Surviving(scene.VPC()))
}

func TestLeftoversSparesWhatALiveClustersObjectsHoldAndAFailedSweepResumes(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	require.NoError(t, s.cluster.Apply(t.Context(), kuberig.Object("networking.k8s.io/v1", "Ingress", "default/by-hand", "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}")))
	scene, group := vpcrig.Around(t, rig.Config(), s.name)
	live, orphan := scene.SecurityGroup(vpcrig.IngressTags(s.name, "default/by-hand")), scene.Ingress(s.name, "default/long-gone")
	server := scene.Instance(nil, group)

	s.helmTeardown(0, "leftovers", "--cluster", s.name, "--delete", "--yes")
	assert.Equal(t, []string{live, group}, scene.Surviving(append(orphan.IDs(), live, group)...))

	reason := s.delete("DELETE_FAILED")
	assert.Regexp(t, "CloudLeftovers: Security group "+group+" of the cluster itself is in use by network interface eni-.*"+server, reason)
	assert.Contains(t, s.helmTeardown(1, "status", "--stack", s.name), "The sweep after the cluster (delete) failed")

	scene.Terminate(server)
	s.delete("DELETE_COMPLETE")
	assert.Empty(t, scene.Surviving(scene.VPC()))
}

// deployPlainTemplates nests the teardown and the sweep as the docs show. Both get the further parameter, unless that is empty.
func (s *scenario) deployPlainTemplates(parameter string) {
	t := s.t
	_, bucket := s.uploadRelease()
	doc, err := os.ReadFile(filepath.Join(checkout(t), "docs", "cloudformation.md"))
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```yaml\nResources:\n(.*?)```").FindAllStringSubmatch(string(doc), -1)
	require.Len(t, examples, 2)
	template := strings.NewReplacer(
		"CodeBucket: my-artifacts", "CodeBucket: "+bucket+"\n        Architecture: "+awsrig.Architecture()+"\n        "+parameter,
		"my-artifacts", bucket,
		"helm-teardown/v1/", "release/",
		"Scope: all", "Scope: all\n        SweepVpcId: !Ref Vpc",
		"Type: AWS::EKS::Cluster", "Type: AWS::EKS::Cluster\n    DependsOn: [Sweep]",
	).Replace("Resources:\n" + examples[0][1] + examples[1][1] + aroundTheDocsExample)
	s.operate("CREATE_COMPLETE", func(ctx context.Context) (awsrig.Stack, error) { return rig.CreateStack(ctx, s.name, template, nil) })
}

func TestThePlainSweepNestedAsTheDocsShow(t *testing.T) {
	s := begin(t)
	s.deployPlainTemplates("")
	scene, group := vpcrig.Around(t, rig.Config(), s.name)
	leaked := scene.PodInterface("i-long-gone", group)
	scene.ServiceGroup(s.name, "shop/old")
	scene.GuardDuty()

	s.destroy()

	assert.Empty(t, scene.Surviving(scene.VPC()))
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), leaked)
	assert.Contains(t, s.helmTeardown(0, "leftovers", "--stack", s.name), "Nothing of it was found")
}
