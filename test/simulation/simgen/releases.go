package simgen

import (
	"cmp"
	"maps"
	"slices"
	"time"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func (g *generator) addApplications() {
	for range g.upTo(4) {
		r := g.newRelease(pick(g, g.shared...), g.name("app"))
		g.apps = append(g.apps, r)
		g.furnish(r)
	}
	g.maybe(10, "one name in two namespaces", func() {
		twin := g.newRelease("twin", g.apps[0].ID.Name())
		g.apps = append(g.apps, twin)
		g.furnish(twin)
	})
	g.maybe(30, "a chart's Namespace", func() {
		g.put(homeOf(pick(g, g.apps...)).providing(), g.sometimesKept(10, sim.Namespace(pick(g, "shop", "team"))))
	})
	g.simulated(6, "a chart's default ServiceAccount", func() {
		g.put(homeOf(pick(g, g.apps...)), sim.NewManifest(object.ServiceAccount, "default"))
	})
	g.maybe(40, "a bystander", func() {
		g.put(g.loose(), g.sometimesKept(10, pick(g, sim.Deployment, sim.ConfigMap, sim.Service)(g.name("bystander"))))
	})
}

func (g *generator) furnish(r *Release) {
	name := r.ID.Name()
	r.Main = g.putOne(homeOf(r), g.slowly(sim.Deployment(name)))
	g.put(homeOf(r), g.sometimesKept(10, sim.Secret(name).With(PlantedValue, "stringData", "password")))
	if g.chance(30) && !r.RecordsLost { // without records, nothing shows that it used another namespace
		g.put(homeOf(r).in(pick(g, g.shared...)), sim.ConfigMap(g.name("settings")))
	}
}

func (g *generator) addHooks() {
	for _, r := range g.apps {
		h := homeOf(r)
		g.maybe(15, "a pre-delete hook", func() {
			job := sim.Job(g.name("hook")).Hook("pre-delete").Annotated(helm.HookDeleteAnnotation, pick(g, "hook-succeeded", "before-hook-creation"))
			if g.chance(50) {
				account := sim.NewManifest(object.ServiceAccount, g.name("account"))
				job = job.WithPod(account.ID().Name, "spec", "serviceAccountName")
				if g.chance(50) {
					g.addPreDelete(r, account.Hook("pre-delete").Annotated(helm.HookWeightAnnotation, "-5"))
				} else {
					g.put(h, account)
				}
			}
			g.simulated(30, "a hook that reads another release's Secret", func() {
				login := g.putOne(homeOf(pick(g, g.apps...)).in(r.namespace).providing(), sim.Secret(g.name("login")))
				job = job.WithVolume("login", sim.M{"secret": sim.M{"secretName": login.Name}})
			})
			g.addPreDelete(r, job)
		})
		g.maybe(10, "a post-delete hook", func() { g.put(h, sim.Job(g.name("hook")).Hook("post-delete")) })
		g.maybe(10, "a Job that an install hook left", func() {
			job := sim.Job(g.name("migrate")).Hook("pre-install").In(r.namespace)
			g.put(h, job)
			g.objects = append(g.objects, placed{manager: "helm", manifest: job})
		})
	}
	g.simulated(6, "a hook that refuses", func() {
		r := pick(g, g.apps...)
		guard := g.addPreDelete(r, sim.Job(g.name("guard")).Hook("pre-delete"))
		r.Guarded = true
		g.before = append(g.before, func(c *sim.Cluster) { c.Program(guard.Path(), sim.Fails) })
		if g.has(50, "an uninstall that a hook refused") {
			r.newest.Status = helm.StatusUninstalling
		}
	})
}

func (g *generator) addPreDelete(r *Release, hook sim.Manifest) ident.Object {
	r.PreDelete = append(r.PreDelete, hook.In(r.namespace))
	return g.putOne(homeOf(r), hook)
}

// addHistory adds what upgrades, restores and other people have left behind.
func (g *generator) addHistory() {
	for _, r := range g.apps {
		switch {
		case r.newest.Status != "":
		case g.has(15, "a failed upgrade"):
			g.addOlder(r, helm.StatusDeployed, sim.Deployment(g.name("old")))
			r.newest.Status = helm.StatusFailed
		case g.has(10, "an object that an upgrade kept"):
			g.addOlder(r, helm.StatusSuperseded, sim.ConfigMap(g.name("old")).Kept())
		case g.has(8, "an annotated object in no record"):
			g.addUnlisted(r, sim.ConfigMap(g.name("unlisted")))
		}
	}
	g.maybe(10, "a resource policy on the live object only", g.addLivePolicy)
	g.maybe(10, "an adopted object", g.addAdopted)
	g.maybe(15, "copied annotations", g.addCopies)
	g.maybe(10, "a restored record", g.addRestored)
	g.maybe(5, "records that an uninstall kept", func() {
		r := g.newRelease(pick(g, g.shared...), g.name("past"))
		r.newest.Status, r.newest.Templates = helm.StatusUninstalled, sim.Manifests{sim.Deployment(r.ID.Name())}
	})
	g.maybe(5, "lost records", func() {
		r := g.newRelease(pick(g, g.shared...), g.name("lost"))
		r.RecordsLost = true
		g.furnish(r)
	})
	g.maybe(6, "records in another namespace", func() {
		r := g.newRelease("records", g.name("remote"))
		r.namespace = pick(g, g.shared...)
		r.newest.Target = r.namespace
		g.furnish(r)
	})
}

// addOlder gives a release an earlier revision, with one more object that is still there.
func (g *generator) addOlder(r *Release, status helm.Status, extra sim.Manifest) {
	older := r.newest
	older.Status, older.Deployed = status, time.Now().Add(-time.Hour)
	older.Templates = append(slices.Clone(older.Templates), extra)
	r.revisions = append(r.revisions, older)
	g.addUnlisted(r, extra)
}

// stamped is a template as Helm would create it for a release.
func stamped(r *Release, m sim.Manifest) sim.Manifest {
	return sim.Release{ID: r.ID, Target: r.namespace, Templates: sim.Manifests{m}}.Objects()[0]
}

func (g *generator) addUnlisted(r *Release, m sim.Manifest) {
	m = stamped(r, m)
	g.describe(homeOf(r), m)
	g.objects = append(g.objects, placed{manager: "helm", manifest: m})
}

// addLivePolicy adds an object that has the policy either only live, or only in the manifest.
func (g *generator) addLivePolicy() {
	r, m := pick(g, g.apps...), sim.ConfigMap(g.name("pinned"))
	written, live := m, m.Kept()
	if g.chance(50) {
		written, live = live, written
	}
	id := g.putOne(homeOf(r), written)
	g.Facts[id].Kept = true
	g.finishers = append(g.finishers, func() { g.replace(id, stamped(r, live)) })
}

func (g *generator) replace(id ident.Object, m sim.Manifest) {
	g.objects[slices.IndexFunc(g.objects, func(p placed) bool { return p.manifest.ID() == id })].manifest = m
}

// addAdopted adds an object that one release's manifest still names, and that another has taken over.
func (g *generator) addAdopted() {
	former, present := pick(g, g.apps...), pick(g, g.apps...)
	m := sim.ConfigMap(g.name("adopted")).In(former.namespace)
	g.put(homeOf(present), m)
	if former != present {
		former.newest.Templates = append(former.newest.Templates, m)
	}
}

// addCopies copies a release's annotations, as a tool that replicates Secrets does.
func (g *generator) addCopies() {
	r := pick(g, g.apps...)
	replica := stamped(r, sim.Secret(r.ID.Name())).In("replicas")
	g.put(home{manager: "reflector"}, replica)
	if g.chance(30) {
		g.Facts[g.putOne(home{manager: byOperator}, stamped(r, sim.ConfigMap(g.name("derived"))))].AnnotatedFor = r.ID
	}
}

// addRestored copies a release's record into another namespace, as the restore of a backup does.
func (g *generator) addRestored() {
	original := pick(g, g.apps...)
	restored := g.newRelease("trial", original.ID.Name())
	restored.newest.ID = ""
	if slices.ContainsFunc(original.newest.Templates, func(m sim.Manifest) bool { return g.Facts[m.ID()].Hook }) {
		original.Provides = true
	}
	if slices.ContainsFunc(original.PreDelete, func(m sim.Manifest) bool {
		pod := object.Body(m).PodTemplate()
		return pod.Text("spec", "serviceAccountName") != "" || pod.Field("spec", "volumes") != nil
	}) {
		g.Trouble = append(g.Trouble, "a hook in a restored record may lack its ServiceAccount or its Secret")
	}
	g.finishers = append(g.finishers, func() {
		g.addRecord(restored, original.newest.Record().In(restored.namespace))
	})
}

func (g *generator) addRecord(r *Release, record sim.Manifest) {
	g.describe(homeOf(r), record).Record = true
	g.objects = append(g.objects, placed{manager: "helm", manifest: record})
}

// install writes a release's objects and records.
func (g *generator) install(r *Release) {
	if r.newest.ID == "" {
		return
	}
	for _, m := range r.newest.Objects() {
		id := m.ID()
		if fact := cmp.Or(g.Facts[id], g.Facts[id.Kind.Object("", id.Name)]); fact != nil && fact.Release == r.ID && !fact.Late {
			g.objects = append(g.objects, placed{manager: "helm", manifest: m})
		}
	}
	if g.chance(50) { // many charts leave the namespace to Helm
		r.newest.Templates = withoutNamespace(r.newest.Templates, r.namespace)
	}
	r.newest.Revision = len(r.revisions) + 1
	if !r.RecordsLost {
		for _, revision := range append(r.revisions, r.newest) {
			g.addRecord(r, revision.Record())
		}
	}
}

func withoutNamespace(templates sim.Manifests, namespace string) sim.Manifests {
	templates = slices.Clone(templates)
	for i, m := range templates {
		if m.ID().Namespace == namespace {
			metadata := maps.Clone(m["metadata"].(sim.M))
			delete(metadata, "namespace")
			templates[i] = m.With(metadata, "metadata")
		}
	}
	return templates
}
