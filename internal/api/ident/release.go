// Package ident names Helm releases and Kubernetes objects. It imports no client.
package ident

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Release identifies a Helm release as "namespace/name".
type Release string

// Cluster is the pseudo-release that removes what no Helm release holds or serves.
// It has no slash, so it cannot collide with a real release.
const Cluster Release = "cluster"

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// NewRelease joins a namespace and a name without checking them.
func NewRelease(namespace, name string) Release { return Release(namespace + "/" + name) }

// ParseRelease reads "namespace/name" as a person typed it.
func ParseRelease(s string) (Release, error) {
	namespace, name, ok := strings.Cut(s, "/")
	if !ok {
		return "", fmt.Errorf("%.130q is not NAMESPACE/RELEASE", s)
	}
	if err := CheckNamespace(namespace); err != nil {
		return "", err
	}
	if err := CheckReleaseName(name); err != nil {
		return "", err
	}
	return Release(s), nil
}

// Namespace is where the release's records are stored.
func (r Release) Namespace() string {
	if namespace, _, ok := strings.Cut(string(r), "/"); ok {
		return namespace
	}
	return ""
}

// Name is the release's name within its namespace.
func (r Release) Name() string { return string(r)[strings.Index(string(r), "/")+1:] }

// OrNone is the release as a report names it. It is empty for Cluster.
func (r Release) OrNone() Release {
	if r == Cluster {
		return ""
	}
	return r
}

// CheckNamespace rejects what Kubernetes would not accept as a namespace.
func CheckNamespace(s string) error {
	if len(validation.IsDNS1123Label(s)) > 0 {
		return fmt.Errorf("%.80q is not a namespace: use lower-case letters, digits and '-', at most %d", s, validation.DNS1123LabelMaxLength)
	}
	return nil
}

// CheckReleaseName rejects what Helm would not accept as a release name.
func CheckReleaseName(s string) error { return checkSubdomain(s, "a release name", maxReleaseName) }

// CheckWorkloadName rejects what Kubernetes would not accept as a Deployment's name.
func CheckWorkloadName(s string) error {
	return checkSubdomain(s, "a workload name", validation.DNS1123SubdomainMaxLength)
}

func checkSubdomain(s, what string, limit int) error {
	if len(s) > limit || len(validation.IsDNS1123Subdomain(s)) > 0 {
		return fmt.Errorf("%.80q is not %s: use lower-case letters, digits, '-' and '.', at most %d", s, what, limit)
	}
	return nil
}
