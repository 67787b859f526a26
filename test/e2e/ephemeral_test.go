package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

// database installs a release with a claim, for a volume in the account that outlives the claim. It returns the volume's id.
func (s *scenario) database(scene *vpcrig.Scene, name, annotations string) string {
	volume := scene.Volume(vpcrig.ClaimTags(s.name))
	s.claim(volume, name, annotations)
	return volume
}

func (s *scenario) claim(volume, name, annotations string) {
	const both = `accessModes: [ReadWriteOnce], storageClassName: ""`
	s.Apply(kuberig.Object("v1", "PersistentVolume", name, fmt.Sprintf(
		"spec: {%s, capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Retain, csi: {driver: ebs.csi.aws.com, volumeHandle: %s}, claimRef: {namespace: shop, name: %s}}",
		both, volume, name)))
	s.InstallYAML(shop+"-"+ident.Release(name), fmt.Sprintf(
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {%s}}, spec: {%s, volumeName: %[1]s, resources: {requests: {storage: 1Gi}}}}",
		name, annotations, both))
}

// preview is what a cluster for one pull request has in AWS.
type preview struct {
	*vpcrig.Scene
	// data is to go, and kept is the volume of a claim with Helm's resource policy.
	data []string
	kept string
}

// runPreview gives the cluster a shop whose load balancer controller then dies, two databases, a snapshot, logs and a name in the zone.
func (s *scenario) runPreview(zone vpcrig.Zone) preview {
	s.installShop()
	scene, _ := vpcrig.Around(s.t, rig.Config(), s.name)
	p := preview{Scene: scene, kept: s.database(scene, "archive", "helm.sh/resource-policy: keep")}
	volume := s.database(scene, "orders", "")
	p.data = []string{
		volume, scene.Volume(vpcrig.ClaimTags(s.name)), scene.Snapshot(volume, vpcrig.Owned(s.name).With("CSIVolumeSnapshotName", "nightly")),
		scene.LogGroup("/aws/eks/" + s.name + "/cluster"), scene.LogGroup("/aws/containerinsights/" + s.name + "/application"),
	}
	zone.Publish("shop", scene.Hostname(s.inAWS().LoadBalancers[0]))
	s.Break(kuberig.LoadBalancerImage)
	return p
}

func (s *scenario) inventory() []string {
	names, err := rig.Inventory(s.t.Context())
	require.NoError(s.t, err)
	return names
}

// allReportGroups lists those of the stack and of the stacks nested in it.
func (s *scenario) allReportGroups() []string {
	groups, err := archive.Groups(s.t.Context(), cloudwatchlogs.NewFromConfig(rig.Config()), "/helm-teardown/"+s.name)
	require.NoError(s.t, err)
	return groups
}

func (s *scenario) ephemeralTemplate() *stackrig.Template {
	return s.template(ephemeral).Set("ReleaseTimeout", "20s")
}

func TestAnEphemeralStackLeavesTheAccountAsItFoundIt(t *testing.T) {
	s := beginAlone(t)
	others, neighbour := vpcrig.New(t, rig.Config()), s.name+"-b"
	shared, theirs := others.Zone(), others.Ingress(neighbour, "shop/store")
	shared.Publish("theirs", others.Hostname(theirs.Balancer))
	others.Snapshot(others.Volume(vpcrig.ClaimTags(neighbour).With("helm-teardown/delete-after", neighbour)), vpcrig.Owned(neighbour).With("CSIVolumeSnapshotName", "nightly"))
	others.LogGroup("/aws/eks/" + neighbour + "/cluster")
	earlier := others.Volume(vpcrig.ClaimTags(s.name)) // which an earlier cluster of this name has kept
	time.Sleep(time.Second)                            // EC2 gives its times in seconds
	before := s.inventory()

	template := s.ephemeralTemplate()
	s.deploy(template)
	s.Install("kube-system/csi", "csi-driver")
	s.Install("shop/db", "app", "database=true")
	p := s.runPreview(shared)
	p.ZoneOf(s.physicalID(template.ID("AWS::Route53::HostedZone"))).Publish("shop", p.Hostname(s.inAWS().LoadBalancers[0]))
	p.Instance(vpcrig.KarpenterTags(s.name, "spot"))
	s.override("--skip-hooks", string(shop))
	plan := s.helmTeardown(0, "plan", "--stack", s.name, "--verbose")
	going, staying, _ := strings.Cut(plan, "\nOrder")
	assert.Contains(t, going, "Volume "+p.data[0])
	assert.NotContains(t, going, "Volume "+p.kept)
	assert.Contains(t, staying, "Volume "+earlier)
	assert.NotContains(t, staying, p.data[0])

	out := s.destroyByCLI(0, "--ephemeral")

	after := s.inventory()
	isKept := func(name string) bool { return strings.HasSuffix(name, p.kept) }
	assert.True(t, slices.ContainsFunc(after, isKept))
	assert.Empty(t, without(slices.DeleteFunc(slices.Clone(after), isKept), before), "left behind")
	assert.Empty(t, without(before, after), "not the cluster's, and deleted")
	assert.Contains(t, out, "Still costs money")
	assert.Contains(t, s.helmTeardown(1, "leftovers", "--stack", s.name, "--exit-code"), p.kept)
}

func without(names, others []string) []string {
	known := sets.New(others...)
	return slices.DeleteFunc(slices.Clone(names), known.Has)
}

func TestAnEphemeralStackThatFailsKeepsItsRecordsAndAnOverrideItsData(t *testing.T) {
	s := begin(t)
	s.deploy(s.ephemeralTemplate())
	p := s.runPreview(vpcrig.New(t, rig.Config()).Zone())
	s.protectLoadBalancer(true)

	s.failToDestroy(report.DeletionProtected)
	assert.NotEmpty(t, s.fence())
	assert.Len(t, s.allReportGroups(), 1)

	s.protectLoadBalancer(false)
	s.override("--setting", "Ephemeral=false", "--strip-finalizer", finalizer)
	s.destroy()
	assert.Equal(t, p.data, p.Surviving(p.data...))
	assert.Len(t, s.allReportGroups(), 1)
}

func TestEphemeralDeletesNothingOfAClusterThatTheDeployedStackRetains(t *testing.T) {
	s := begin(t)
	retaining := func() *stackrig.Template {
		template := s.ephemeralTemplate()
		for _, r := range template.Resources {
			if strings.HasPrefix(r.Type, "AWS::EC2::") || r.Type == "AWS::EKS::Cluster" {
				r.DeletionPolicy = "Retain"
			}
		}
		return template
	}
	s.deploy(s.ephemeralTemplate())
	s.update(retaining(), "UPDATE_COMPLETE") // which changes no property, and so is not checked
	assert.Contains(t, s.update(retaining().Set("Timeout", "50m"), "UPDATE_ROLLBACK_COMPLETE"), "property Ephemeral: the stack retains cluster")
	p := s.runPreview(vpcrig.New(t, rig.Config()).Zone())
	before := s.contents()

	s.destroy()

	assert.Equal(t, before, s.contents())
	assert.Equal(t, p.data, p.Surviving(p.data...))
	assert.Len(t, s.allReportGroups(), 1)
}

func TestThePlainTemplatesTakeEphemeral(t *testing.T) {
	s := begin(t)
	s.deployPlainTemplates(`Ephemeral: "true"`)
	zone := vpcrig.New(t, rig.Config()).Zone()
	p := s.runPreview(zone)
	s.override("--setting", "ReleaseTimeout=20s")

	s.delete("DELETE_COMPLETE")

	assert.Equal(t, []string{p.kept}, p.Surviving(append(p.data, p.kept, p.VPC())...))
	assert.Empty(t, zone.Names())
	assert.Empty(t, s.allReportGroups())
	assert.False(t, slices.ContainsFunc(s.inventory(), func(name string) bool { return strings.HasPrefix(name, "ssm/") && strings.Contains(name, s.name) }))
}

func TestDestroyIsEphemeralForAStackWithoutATeardown(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	zone := vpcrig.New(t, rig.Config()).Zone()
	p := s.runPreview(zone)
	s.destroyByCLI(2, "--ephemeral", "--data", "keep")
	plan, _ := s.runCLI("plan", "--stack", s.name, "--ephemeral")
	assert.Contains(t, plan, p.data[0]+" is deleted once the cluster has gone")

	out := s.destroyByCLI(0, "--ephemeral", "--release-timeout", "20s")

	assert.Equal(t, []string{p.kept}, p.Surviving(append(p.data, p.kept, p.VPC())...))
	assert.Empty(t, zone.Names())
	assert.Contains(t, s.shown[len(s.shown)-1], p.data[0]+" is deleted once the cluster has gone", "the plan")
	assert.Contains(t, out, "Still costs money\n  Volume "+p.kept)
	s.destroyByCLI(0, "--ephemeral")
	assert.NotEmpty(t, p.Surviving(p.kept), "running it again, when no object says any more that it is kept")
}

func TestRunAndLeftoversAreEphemeralAroundAnotherToolsDelete(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	p := s.runPreview(vpcrig.New(t, rig.Config()).Zone())
	cluster := []string{"--cluster", s.name, "--region", awsrig.Region, "--ephemeral", "--yes"}

	assert.Contains(t, s.helmTeardown(0, append([]string{"run", "--all", "--release-timeout", "20s"}, cluster...)...), "--delete --ephemeral")
	s.delete("DELETE_COMPLETE")
	s.helmTeardown(0, append([]string{"leftovers", "--delete"}, cluster...)...)

	assert.Equal(t, []string{p.kept}, p.Surviving(append(p.data, p.kept)...))
}
