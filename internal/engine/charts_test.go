package engine_test

import (
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const (
	app      = ident.Release("shop/app")
	appPods  = "Deployment.apps/shop/app"
	appRoute = "Ingress.networking.k8s.io/shop/app"

	lb     = ident.Release("kube-system/lb")
	lbPods = "Deployment.apps/kube-system/lb"

	operator     = ident.Release("ops/operator")
	operatorPods = "Deployment.apps/ops/operator"
	widgetCRD    = "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com"

	csi     = ident.Release("kube-system/csi")
	csiPods = "Deployment.apps/kube-system/csi"
	ebs     = "ebs.csi.aws.com"

	// Nothing serves hold. The operator serves cleanup.
	hold    = "example.org/hold"
	cleanup = "example.com/cleanup"
	alb     = "ingress.k8s.aws/resources"
	nlb     = "service.k8s.aws/resources"
)

var (
	widgets  = sim.Custom("Widget.example.com")
	bindings = sim.Custom("TargetGroupBinding.elbv2.k8s.aws")
	gadgets  = sim.ClusterCustom("Gadget.example.org")
)

func record(id ident.Release, revision int) string {
	return fmt.Sprintf("Secret/%s/sh.helm.release.v1.%s.v%d", id.Namespace(), id.Name(), revision)
}

func ingress(name string) sim.Manifest { return sim.Ingress(name, "alb").Finalized(alb) }
func widget(name string) sim.Manifest  { return widgets.New(name).Finalized(cleanup) }
func claim(name string) sim.Manifest   { return sim.Claim(name, "gp3") }

func annotatedFor(id ident.Release, m sim.Manifest) sim.Manifest {
	return sim.Release{ID: id, Templates: sim.Join(m)}.Objects()[0]
}

// running is a workload of a well-known image that may do anything.
func running(name, image string) sim.Manifests {
	return sim.Access(sim.Deployment(name).Image(image), sim.May(sim.Everything, "*"))
}

// loadBalancerController starts the stand-in, and gives the chart that it works for.
func (c cluster) loadBalancerController() sim.Manifests {
	c.Run(sim.Controller{Workload: string(lb), Kind: object.Ingress, Finalizer: alb}, sim.Controller{Workload: string(lb), Kind: object.Service, Finalizer: nlb})
	return sim.Access(sim.Deployment("lb").Image("eks/aws-load-balancer-controller:v2"),
		sim.May(object.Ingress), sim.May(object.Service), sim.May(object.Gateway), sim.May(bindings.Kind))
}

// installShop installs the load balancer controller, and an application with an Ingress.
func (c cluster) installShop() {
	c.Install(lb, c.loadBalancerController())
	c.Install(app, sim.Deployment("app"), ingress("app"))
}

// widgetOperator starts the stand-in of an operator that no table knows, and gives its chart without the CRD.
func (c cluster) widgetOperator() sim.Manifests {
	c.Run(sim.Controller{Workload: string(operator), Kind: widgets.Kind, Finalizer: cleanup})
	return sim.Operator("operator", sim.May(widgets.Kind))
}

func (c cluster) installOperator() {
	c.InstallRelease(sim.Release{ID: operator, CRDs: sim.Join(widgets.Definition()), Templates: c.widgetOperator()})
}

func (c cluster) csiDriver() sim.Manifests {
	c.Run(sim.Driver{Name: ebs, Workload: string(csi)})
	return sim.Join(running("csi", "eks/aws-ebs-csi-driver:v1"), sim.CSIDriver(ebs), sim.StorageClass("gp3", ebs))
}

// installRecord stores a release's record alone, for a manifest that this cluster would not accept.
func (c cluster) installRecord(id ident.Release, templates ...sim.Part) {
	c.ApplyAs("helm", sim.Release{ID: id, Templates: sim.Join(templates...)}.Record())
}

func configMaps(count int, format string, alter func(sim.Manifest) sim.Manifest) (manifests sim.Manifests) {
	for i := range count {
		manifests = append(manifests, alter(sim.ConfigMap(fmt.Sprintf(format, i))))
	}
	return manifests
}

func plain(m sim.Manifest) sim.Manifest { return m }
func held(m sim.Manifest) sim.Manifest  { return m.Finalized(hold) }
