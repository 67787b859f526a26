package simcluster

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// What the AWS Load Balancer Controller reads and writes.
const (
	// GroupFinalizer is followed by the name of an Ingress group.
	GroupFinalizer   = "group.ingress.k8s.aws/"
	BindingFinalizer = "elbv2.k8s.aws/resources"
	// ListenPorts declares a group's listeners, and SSLRedirect needs one of them to be for HTTPS.
	ListenPorts = "alb.ingress.kubernetes.io/listen-ports"
	SSLRedirect = "alb.ingress.kubernetes.io/ssl-redirect"

	groupName = "alb.ingress.kubernetes.io/group.name"
)

// TargetGroupBinding is the kind that the controller makes for each Ingress and load balancer Service.
var TargetGroupBinding = Custom("TargetGroupBinding.elbv2.k8s.aws")

// InGroup makes an Ingress a member of a group, with that group's finalizer.
func (m Manifest) InGroup(group string) Manifest {
	return m.Annotated(groupName, group).Finalized(GroupFinalizer + group)
}

// BindingFor is the TargetGroupBinding of a load balancer object that names its namespace. It has no owner.
// Only its labels show whose it is, and in a group they name the group alone.
func BindingFor(balancer Manifest) Manifest {
	id := balancer.ID()
	prefix := strings.ToLower(id.Kind.Kind) + ".k8s.aws/stack"
	if id.Kind == object.Gateway {
		prefix = "gateway.k8s.aws.alb/stack"
	}
	binding := TargetGroupBinding.New(bindingName(id.Name)).In(id.Namespace).Finalized(BindingFinalizer)
	if group := object.Body(balancer).Text("metadata", "annotations", groupName); group != "" {
		return binding.Labelled(prefix, group)
	}
	return binding.Labelled(prefix+"-namespace", id.Namespace).Labelled(prefix+"-name", id.Name)
}

func bindingName(balancer string) string { return "k8s-" + balancer }

// ReleaseBalancer is the controller's Cleanup for a load balancer object. It lets a member of a group go only if those
// that remain still make a valid load balancer. It deletes the object's TargetGroupBinding, and waits for that.
func ReleaseBalancer(w World, o *Object) (obstacle string) {
	if group := o.Annotations[groupName]; group != "" && !validGroup(w, group) {
		return "failed to build model: listener does not exist for SSLRedirect port"
	}
	binding := w.Get(TargetGroupBinding.Kind.Object(o.Namespace, bindingName(o.Name)))
	if binding == nil {
		return ""
	}
	_ = w.Delete(binding.ID) // the next pass tries again
	return "its TargetGroupBinding is still there"
}

func validGroup(w World, group string) bool {
	declares := func(annotation, value string) bool {
		return slices.ContainsFunc(w.All(object.Ingress), func(member *Object) bool {
			return member.Live() && member.Annotations[groupName] == group && strings.Contains(member.Annotations[annotation], value)
		})
	}
	return !declares(SSLRedirect, "443") || declares(ListenPorts, "HTTPS")
}
