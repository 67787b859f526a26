package controllers

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const kroFinalizer = "kro.run/finalizer"

var kroDefinition = ident.ParseKind("ResourceGraphDefinition.kro.run")

// An instance deletes all that it made, which is often outside infrastructure, and cannot be told not to.
//
// Checked against kro's source and chart.
var kro = &Controller{
	Name: "kro", Images: []string{"kro/kro", "kro/controller"}, Charts: []string{"kro"}, External: true,
	Cleanups: []Cleanup{
		{Kind: kroDefinition.String(), Finalizer: kroFinalizer, Stage: 1, Effect: Outside},
		{Finalizer: kroFinalizer, Effect: Outside},
	},
}

var kroInstance = Deployer{
	Pause:  Annotation{"kro.run/reconcile", "suspended"},
	Marks:  uidMark,
	MarkOn: func(child *object.Object) string { return child.Labels["kro.run/instance-id"] },
}
