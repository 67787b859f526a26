package simgen

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// driver is a CSI driver and one of its classes.
type driver struct {
	name, class string
	home        home
}

func (g *generator) addStorage() {
	g.maybe(60, "a volume driver", func() {
		if g.portable { // the rig has a stand-in of its own for EBS
			g.addDriver("efs.csi.aws.com", "aws-efs-csi-driver")
		} else {
			g.addDriver("ebs.csi.aws.com", "aws-ebs-csi-driver")
		}
	})
	g.maybe(15, "a volume driver that no table knows", func() { g.addDriver("disks.example.test", "disks") })
	if len(g.drivers) == 0 {
		return
	}
	g.kinds = append(g.kinds, object.PVC)
	d := func() driver { return pick(g, g.drivers...) }
	g.maybe(50, "a StatefulSet", func() { g.putStatefulSet(g.userHome(), d()) })
	g.maybe(50, "a claim and its users", func() { g.addClaim(d()) })
	g.maybe(15, "a static volume", func() { g.addStaticVolume(d()) })
	g.maybe(15, "an inline volume", func() {
		driver := d()
		g.put(pick(g, g.userHome(), driver.home.asUser()), g.slowly(sim.Deployment(g.name("inline")).Inline(driver.name)))
	})
	g.simulated(8, "an ephemeral claim", func() {
		template := sim.M{"ephemeral": sim.M{"volumeClaimTemplate": sim.M{"spec": sim.Claim("", d().class)["spec"]}}}
		g.put(homeOf(pick(g, g.apps...)), sim.Deployment(g.name("scratch")).WithVolume("scratch", template))
	})
	g.maybe(10, "a released volume", func() {
		name := g.name("released")
		former := sim.M{"namespace": "shop", "name": "former", "uid": "11111111-1111-4111-8111-111111111111"}
		g.put(home{manager: "csi-provisioner"}, sim.Volume(name, d().name, "vol-"+name).With(former, "spec", "claimRef"))
	})
	g.maybe(8, "an owner of an unknown kind", func() {
		owner := sim.M{"apiVersion": "absent.example.test/v1", "kind": "Database", "name": "orders", "uid": "22222222-2222-4222-8222-222222222222"}
		g.put(g.loose(), g.sometimesKept(30, sim.Claim(g.name("restored"), d().class).Adding(owner, "metadata", "ownerReferences")))
	})
	g.maybe(12, "a snapshot", g.addSnapshot)
}

// asUser is a controller's home, for something that uses it. Nobody adds to an add-on.
func (h home) asUser() home {
	if h.manager == byEKS {
		h.manager = byKubectl
	}
	return h
}

func (g *generator) addDriver(name, image string) {
	h := g.controllerHome(image, true)
	support := g.put(h, sim.Access(sim.Deployment(image).Image("example.test/"+image+":1"), sim.May(object.PV), sim.May(object.PVC, "get", "update")))
	socket := sim.M{"hostPath": sim.M{"path": "/var/lib/kubelet/plugins/" + name + "/"}}
	plugin := g.putOne(h, g.onEachNode(image+"-node").Image("example.test/"+image+":1").WithVolume("socket", socket))
	g.put(h, sim.CSIDriver(name))

	class := sim.StorageClass(g.name("class"), name)
	if g.has(20, "volumes that are retained") {
		class = class.With("Retain", "reclaimPolicy")
	}
	g.put(pick(g, h, g.loose()), class)
	g.drivers = append(g.drivers, driver{name: name, class: class.ID().Name, home: h})
	g.Controllers = append(g.Controllers, &Controller{Driver: name, Support: support, Plugin: plugin, Known: true})
	g.standIns = append(g.standIns, sim.Driver{Name: name, Workload: support[0].Path(), Plugin: plugin.Path()})
}

func (g *generator) putStatefulSet(h home, d driver) {
	set := g.slowly(sim.StatefulSet(g.name("db"), sim.Claim("data", d.class))).With(g.upTo(2), "spec", "replicas")
	if g.has(30, "the retention policy Delete") {
		set = set.With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	}
	g.put(h, set)
}

// addClaim adds a claim with up to two users, each of which may be anybody's.
func (g *generator) addClaim(d driver) {
	h, name := g.userHome().providing(), g.name("claim")
	g.put(h, g.sometimesKept(10, sim.Claim(name, d.class)))
	for range g.random.IntN(3) {
		user := pick(g, h, g.userHome().in(h.namespace))
		workload := sim.Deployment
		if user.release == nil && g.chance(50) && !g.portable {
			workload = sim.Pod
		}
		g.put(user, g.slowly(workload(g.name("user")).Mounting(name)))
	}
}

func (g *generator) addStaticVolume(d driver) {
	h, name := g.userHome(), g.name("static")
	volume := sim.Volume(name, d.name, "fs-"+name)
	g.simulated(40, "a static volume that goes with its claim", func() { volume = volume.With("Delete", "spec", "persistentVolumeReclaimPolicy") })
	g.put(pick(g, h, g.userHome()).providing(), volume)
	claim := sim.Claim("data", "").With(name, "spec", "volumeName")
	if g.chance(50) {
		g.put(h, sim.StatefulSet(g.name("files"), claim))
	} else {
		g.put(h, claim.With(name, "metadata", "name"), sim.Deployment(g.name("files")).Mounting(name))
	}
}

func (g *generator) addSnapshot() {
	h := g.controllerHome("snapshots", true)
	g.define(h, sim.Snapshot.Definition(), sim.SnapshotContent.Definition())
	workload := sim.Deployment("snapshots").Image("example.test/sig-storage/snapshot-controller:v8")
	support := g.put(h, sim.Access(workload, sim.May(sim.Snapshot.Kind), sim.May(sim.SnapshotContent.Kind)))
	g.serve(Controller{Kind: sim.Snapshot.Kind, Finalizer: sim.SnapshotFinalizer, Support: support, Known: true}, sim.ReleaseSnapshot)
	g.serve(Controller{Kind: sim.SnapshotContent.Kind, Finalizer: sim.ContentFinalizer, Support: support, Known: true}, nil)
	g.kinds = append(g.kinds, sim.Snapshot.Kind)

	snapshot, d := g.putOne(g.userHome(), sim.Snapshot.New(g.name("snapshot")).Finalized(sim.SnapshotFinalizer)), pick(g, g.drivers...)
	g.Facts[snapshot].Data = true
	content := placed{manager: "snapshot-controller", owner: snapshot, derive: func(o *sim.Object) sim.Manifest { return sim.ContentFor(o, d.name) }}
	content.manifest = content.derive(&sim.Object{ObjectMeta: metav1.ObjectMeta{Namespace: snapshot.Namespace, Name: snapshot.Name}})
	g.describe(home{}, content.manifest).Follows = snapshot
	g.objects = append(g.objects, content)
}

// addInfrastructure adds a bucket of ACK, whose controller may be one that EKS runs outside the cluster.
func (g *generator) addInfrastructure() {
	kind := sim.Custom("Bucket.s3.services.k8s.aws")
	c := Controller{Kind: kind.Kind, Finalizer: "finalizers.s3.services.k8s.aws/Bucket", Known: true}
	if g.has(30, "a controller that EKS runs") {
		g.define(home{manager: byEKS}, kind.Definition())
	} else {
		h := g.controllerHome("buckets", false)
		g.define(h, kind.Definition())
		c.Support = g.put(h, sim.Operator("buckets", append(manages(kind), sim.May(object.Secret, "get"))...))
	}
	g.serve(c, nil)
	if c.Support == nil {
		g.Facts[g.putOne(home{namespace: "kube-system", manager: byEKS}, kind.New("of-eks").Finalized(c.Finalizer))].Data = true
	}
	for range g.upTo(2) {
		g.Facts[g.putOne(g.userHome(), kind.New(g.name("bucket")).Finalized(c.Finalizer))].Data = true
	}
	g.kinds = append(g.kinds, kind.Kind)
}
