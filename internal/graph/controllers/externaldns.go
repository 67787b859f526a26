package controllers

import (
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const defaultSyncInterval = time.Minute

// Checked against external-dns's flags, annotation prefix and chart.
var externalDNS = &Controller{
	Name: "external-dns", Images: []string{"external-dns"}, Charts: []string{"external-dns"}, Role: DNSSync,
	Read: func(o *object.Object, raw *object.Raw) {
		if o.Is(object.LongRunning...) {
			o.SyncInterval = syncInterval(raw.Body())
		}
	},
}

// syncInterval reads the --interval and --policy flags, or their environment variables.
// It is zero under the policies that never remove a record.
func syncInterval(workload object.Body) time.Duration {
	interval := defaultSyncInterval
	for _, container := range workload.PodTemplate().Maps("spec", "containers") {
		if policy := option(container, "policy"); policy == "upsert-only" || policy == "create-only" {
			return 0
		}
		if given, err := time.ParseDuration(option(container, "interval")); err == nil && given > 0 {
			interval = given
		}
	}
	return interval
}

func option(container object.Body, name string) (value string) {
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

var dnsEndpoint = ident.ParseKind("DNSEndpoint.externaldns.k8s.io")

// hasDNSAnnotation looks for one of external-dns's annotations, under its present prefix and its earlier one.
func hasDNSAnnotation(o *object.Object, name string) bool {
	return o.HasAnnotation("external-dns.kubernetes.io/"+name) || o.HasAnnotation("external-dns.alpha.kubernetes.io/"+name)
}

// proxyRoutes are the routes of Istio, Traefik and Contour. Their records go with the proxy's Service, unless they name their own target.
var proxyRoutes = []ident.Kind{
	ident.ParseKind("VirtualService.networking.istio.io"), ident.ParseKind("Gateway.networking.istio.io"), ident.ParseKind("HTTPProxy.projectcontour.io"),
	ident.ParseKind("IngressRoute.traefik.io"), ident.ParseKind("IngressRouteTCP.traefik.io"), ident.ParseKind("IngressRouteUDP.traefik.io"),
}

// NamesHost reports whether external-dns may keep a record for an object.
func NamesHost(o *object.Object) bool {
	switch {
	case o.Is(object.Service):
		return o.TypeLoadBalancer || hasDNSAnnotation(o, "hostname")
	case o.Is(proxyRoutes...):
		return hasDNSAnnotation(o, "target")
	}
	return o.Is(HostKinds...)
}

// HostKinds lists the kinds of which every object may have a record. A Service has one only by its type or its annotation.
var HostKinds = []ident.Kind{object.Ingress, object.Gateway, dnsEndpoint,
	{Group: object.Gateway.Group, Kind: "HTTPRoute"}, {Group: object.Gateway.Group, Kind: "GRPCRoute"}, {Group: object.Gateway.Group, Kind: "TLSRoute"},
}
