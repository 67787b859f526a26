package controllers

import (
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
)

const ingressGroupPrefix = "group.ingress.k8s.aws/"

var attributeAnnotations = []string{
	"alb.ingress.kubernetes.io/load-balancer-attributes",
	"service.beta.kubernetes.io/aws-load-balancer-attributes",
}

// Stack is the value of the stack tag on an object's load balancer: its Ingress group, or "namespace/name".
func Stack(o *kube.Object) string {
	for _, finalizer := range o.Finalizers {
		if name, grouped := strings.CutPrefix(finalizer, ingressGroupPrefix); grouped {
			return name
		}
	}
	return o.ID.Path()
}

// Protection names the annotation that turns on deletion protection for an object's load balancer, if any.
// The controller would hold such an object for ever.
func Protection(o *kube.Object) string {
	for _, annotation := range attributeAnnotations {
		for attribute := range strings.SplitSeq(o.Annotations[annotation], ",") {
			key, value, _ := strings.Cut(attribute, "=")
			if on, _ := strconv.ParseBool(strings.TrimSpace(value)); on && strings.TrimSpace(key) == "deletion_protection.enabled" {
				return annotation
			}
		}
	}
	return ""
}
