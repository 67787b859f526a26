package simcluster

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// The kinds of a validating admission policy.
var (
	AdmissionPolicy        = ident.ParseKind("ValidatingAdmissionPolicy.admissionregistration.k8s.io")
	AdmissionPolicyBinding = ident.ParseKind("ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io")
)

// HostName is the annotation for which external-dns makes a record.
const HostName = "external-dns.alpha.kubernetes.io/hostname"

// PolicyDelay is how long a new binding takes to act.
const PolicyDelay = 600 * time.Millisecond

// fixedTime finds the expiry in a policy's expressions.
var fixedTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`)

// The caller of each method below holds the lock.

// checkPolicies refuses a new object that a bound admission policy covers. It evaluates no CEL. It takes every policy
// to be the teardown's, which lets ordinary Services through, and expires at the time that its expressions name.
func (c *Cluster) checkPolicies(o *Object) error {
	if o.ID.Kind == object.Service && o.Body.Text("spec", "type") != "LoadBalancer" && o.Annotations[HostName] == "" {
		return nil
	}
	coversCreate := func(rule object.Body) bool {
		return covers(rule, c.kinds[o.ID.Kind].resource) && lists(rule.Texts("operations"), "CREATE")
	}
	for _, binding := range c.all(AdmissionPolicyBinding) {
		policy := c.objects[AdmissionPolicy.Object("", binding.Body.Text("spec", "policyName"))]
		if policy == nil || c.age(binding) < PolicyDelay || expired(policy) {
			continue
		}
		if slices.ContainsFunc(policy.Body.Maps("spec", "matchConstraints", "resourceRules"), coversCreate) {
			why := fmt.Errorf("ValidatingAdmissionPolicy '%s' with binding '%s' denied request", policy.Name, binding.Name)
			return apierrors.NewForbidden(groupResource(o.ID.Kind), o.Name, why)
		}
	}
	return nil
}

// age is exact, while an object's own timestamp has only seconds.
func (c *Cluster) age(o *Object) time.Duration {
	changes := c.kinds[o.ID.Kind].changes
	return time.Since(changes[slices.IndexFunc(changes, func(change Change) bool { return change.Object.UID == o.UID })].At)
}

func expired(policy *Object) bool {
	for _, check := range slices.Concat(policy.Body.Maps("spec", "matchConditions"), policy.Body.Maps("spec", "variables"), policy.Body.Maps("spec", "validations")) {
		if expiry, err := time.Parse(time.RFC3339, fixedTime.FindString(check.Text("expression"))); err == nil {
			return !time.Now().Before(expiry)
		}
	}
	return false
}
