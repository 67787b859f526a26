package controllers

import "github.com/helmteardown/helm-teardown/internal/kube/object"

// The syncer copies a virtual cluster's pods and Services to the host, and labels them with its own name.
// Older versions, and all that use several namespaces, put the syncer's namespace in that label too.
//
// It rests on manifests that users have published.
var vcluster = &Controller{
	Name: "vcluster", Images: []string{"loftsh/vcluster", "loft-sh/vcluster", "loft-sh/vcluster-oss", "loft-sh/vcluster-pro"},
	Made: func(syncer, o *object.Object) bool {
		label := o.Labels["vcluster.loft.sh/managed-by"]
		if label == syncer.ID.Name {
			return o.ID.Namespace == syncer.ID.Namespace
		}
		return label == syncer.ID.Namespace+"-x-"+syncer.ID.Name
	},
}
