package controllers

import (
	"cmp"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// RoleAnnotation names the IAM role of a ServiceAccount.
const RoleAnnotation = "eks.amazonaws.com/role-arn"

var podIdentity = ident.ParseKind("PodIdentityAssociation.eks.services.k8s.aws")

// readIdentity reads an IAM role that ACK or Crossplane has made, or ACK's association of one with a ServiceAccount.
func readIdentity(o *object.Object, raw *object.Raw) {
	switch kind := o.ID.Kind; {
	case kind == podIdentity:
		spec := raw.Body().Map("spec")
		o.Identity = object.UserName(object.ServiceAccount.Object(spec.Text("namespace"), spec.Text("serviceAccount")))
	case kind.Kind == "Role" && strings.HasPrefix(kind.Group, "iam."):
		status := raw.Body().Map("status")
		o.Identity = cmp.Or(status.Text("ackResourceMetadata", "arn"), status.Text("atProvider", "arn"))
	}
}
