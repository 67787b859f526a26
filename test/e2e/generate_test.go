package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

var (
	firstApp = flag.Uint64("first", 0, "the seed of the first generated app")
	apps     = flag.Uint64("apps", 3, "how many apps to generate")
)

// app is a small CDK app that deploys. Each part depends on what it needs in order to be created, and often on no more.
type app struct {
	seed uint64
	stackrig.Design
	// leavesCluster says that only the stack NAME-apps is destroyed.
	leavesCluster bool
	// theirs are the values of a release that another team installs by hand.
	theirs []string
}

// String gives a line for each part, and says how to repeat the app.
func (a app) String() string {
	text := fmt.Sprintf("-first %d -apps 1: layout %q, retains the cluster: %t, leaves it: %t, theirs: %s", a.seed, a.Layout, a.RetainCluster, a.leavesCluster, a.theirs)
	for _, p := range a.Parts {
		holds := cmp.Or(p.Chart, p.Patch)
		for _, o := range p.Manifest {
			holds += fmt.Sprint(o["kind"], " ")
		}
		text += fmt.Sprintf("\n%s/%s after %s, retained: %t: %s %v", p.Stack, p.ID, p.After, p.Retained, holds, p.Values)
	}
	return text
}

func generatedApps() (all []app) {
	for i := range *apps {
		all = append(all, generate(*firstApp+i))
	}
	return all
}

// designs gives the app without the construct, and with it.
func (a app) designs() (without, with stackrig.Design) {
	without, with = a.Design, a.Design
	without.Name, with.Name, with.Props = fmt.Sprintf("bare%dx", a.seed), fmt.Sprintf("app%dx", a.seed), values{}
	return without, with
}

func generatedDesigns() (designs []stackrig.Design) {
	for _, a := range generatedApps() {
		without, with := a.designs()
		designs = append(designs, without, with)
	}
	return designs
}

type generator struct {
	*rand.Rand
	app
}

func generate(seed uint64) app {
	g := &generator{rand.New(rand.NewPCG(seed, 0)), app{seed: seed}}
	if g.chance(30) {
		g.Layout = stackrig.ConfigMapCluster
	}
	g.addPlatform()
	for i := range 1 + g.IntN(3) {
		g.addTeam(fmt.Sprint("team", i))
	}
	g.spreadOverStacks()
	g.RetainCluster = !g.leavesCluster && g.chance(30)
	if g.has("operator") && g.chance(15) {
		g.theirs = []string{"widget=true"}
	}
	return g.app
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) has(id string) bool {
	return slices.ContainsFunc(g.Parts, func(p stackrig.Part) bool { return p.ID == id })
}

// uses decides whether to use one of the platform's parts.
func (g *generator) uses(id string) bool { return g.has(id) && g.chance(60) }

func (g *generator) add(p stackrig.Part) {
	p.Retained = g.chance(8)
	g.Parts = append(g.Parts, p)
}

func (g *generator) addPlatform() {
	if g.chance(60) {
		g.add(chart("kube-system", "balancer", "load-balancer-controller", nil))
	}
	switch g.IntN(3) {
	case 0:
		g.add(chart("kube-system", "csi", "csi-driver", nil))
	case 1:
		g.add(stackrig.Part{ID: "csi", Addon: true})
	}
	if g.chance(35) {
		for _, p := range karpenter() {
			g.add(p)
		}
	}
	if g.chance(70) {
		operator := chart("widgets", "operator", "operator", nil)
		if g.chance(40) {
			g.add(manifest("widgets", nil, kuberig.Namespace("widgets")))
			operator.After = []string{"widgets"}
		}
		if g.uses("pool") {
			operator.Values, operator.After = values{"nodePool": "pool"}, append(operator.After, "pool")
		}
		g.add(operator)
	}
}

// addTeam adds a chart in the team's namespace, and perhaps a Namespace before it, and a manifest and a patch after it.
func (g *generator) addTeam(team string) {
	release := chart(team, team+"app", "app", values{"password": marker})
	if g.chance(50) {
		g.add(manifest(team, nil, kuberig.Namespace(team), kuberig.ConfigMap(team+"/settings")))
		release.After = []string{team}
	}
	for _, need := range [][2]string{{"ingress", "balancer"}, {"widget", "operator"}, {"database", "csi"}} {
		if g.uses(need[1]) {
			release.Values[need[0]], release.After = true, append(release.After, need[1])
		}
	}
	if last := len(g.Parts) - 1; last >= 0 && g.chance(30) { // some apps chain all their parts
		release.After = append(release.After, g.Parts[last].ID)
	}
	g.add(release)
	patch := stackrig.Part{ID: team + "patch", Namespace: team, Patch: release.ID, After: []string{release.ID}}
	if g.chance(70) {
		g.addExtras(team, release.ID)
		if g.chance(50) {
			patch.Patch, patch.After = "extra", []string{team + "extras"}
		}
	}
	if g.chance(40) {
		g.add(patch)
	}
}

func (g *generator) addExtras(team string, after ...string) {
	documents := []string{kuberig.Deployment(team+"/extra", kuberig.Pod{Image: "registry.invalid/example/extra:1"}), kuberig.ConfigMap(team + "/extra")}
	if g.uses("operator") {
		documents, after = append(documents, widget(team+"/extra")), append(after, "operator")
	}
	if g.uses("balancer") {
		documents = append(documents, kuberig.Ingress(team+"/extra"))
		if g.chance(70) { // an Ingress can be created without its controller, so people forget this
			after = append(after, "balancer")
		}
	}
	g.add(manifest(team+"extras", after, documents...))
}

// spreadOverStacks may move the later parts to a nested stack, or to one of their own.
func (g *generator) spreadOverStacks() {
	stack := []string{"", "", "nested", "apps", "apps"}[g.IntN(5)]
	for i := g.IntN(len(g.Parts)); i < len(g.Parts); i++ {
		g.Parts[i].Stack = stack
	}
	g.leavesCluster = stack == "apps" && g.chance(50)
}
