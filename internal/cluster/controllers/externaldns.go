package controllers

import (
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

const defaultSyncInterval = time.Minute

// Sync is how an external-dns workload is set up.
type Sync struct {
	Interval time.Duration
	// Deletes is false under the policies that never remove a record.
	Deletes bool
}

// SyncOf reads the --interval and --policy flags, or their environment variables, of a workload read in full.
func SyncOf(workload kube.Body) Sync {
	sync := Sync{Interval: defaultSyncInterval, Deletes: true}
	for _, container := range workload.PodSpec().Maps("containers") {
		if interval, err := time.ParseDuration(option(container, "interval")); err == nil && interval > 0 {
			sync.Interval = interval
		}
		if policy := option(container, "policy"); policy == "upsert-only" || policy == "create-only" {
			sync.Deletes = false
		}
	}
	return sync
}

func option(container kube.Body, name string) (value string) {
	for _, variable := range container.Maps("env") {
		if variable.Text("name") == "EXTERNAL_DNS_"+strings.ToUpper(name) {
			value = variable.Text("value")
		}
	}
	args := append(container.Texts("command"), container.Texts("args")...)
	for i, arg := range args {
		if given, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			value = given
		} else if arg == "--"+name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// NamesHost reports whether external-dns may keep a record for an object.
func NamesHost(o *kube.Object) bool {
	return o.ID.Kind == kube.Ingress || o.ID.Kind.Group == kube.Gateway.Group && o.ID.Kind != kube.GatewayClass ||
		o.ID.Kind == ident.ParseKind("DNSEndpoint.externaldns.k8s.io") ||
		o.Annotations["external-dns.alpha.kubernetes.io/hostname"] != "" || TraitsOf(o).LoadBalancer
}
