package object

import (
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

var dottedWord = regexp.MustCompile(`[\w-]+(\.[\w-]+)*`)

// ServicesNamed lists the Services that a workload's commands and environment may name as hosts.
// Any word counts, so most of them do not exist. Beside kubectl a word without a dot does not: the hook may wait for that Service to go.
func (b Body) ServicesNamed(namespace string) (services []ident.Object) {
	spec := b.PodTemplate().Map("spec")
	for _, container := range slices.Concat(spec.Maps("initContainers"), spec.Maps("containers")) {
		texts := slices.Concat(container.Texts("command"), container.Texts("args"))
		for _, variable := range container.Maps("env") {
			texts = append(texts, variable.Text("value"))
		}
		words := dottedWord.FindAllString(strings.Join(texts, " "), -1)
		namesObjects := slices.Contains(words, "kubectl") || strings.Contains(container.Text("image"), "kubectl")
		for _, word := range words {
			if !namesObjects || strings.Contains(word, ".") {
				services = append(services, servicesAt(word, namespace)...)
			}
		}
	}
	return services
}

// servicesAt reads a host name as the cluster's DNS does for a pod in some namespace. The name is SERVICE or POD.SERVICE,
// which may be followed by .NAMESPACE, and that by .svc and the cluster's domain.
func servicesAt(host, namespace string) []ident.Object {
	host, _, _ = strings.Cut(host+".", ".svc.")
	switch labels := strings.Split(strings.TrimSuffix(host, "."), "."); len(labels) {
	case 1:
		return []ident.Object{Service.Object(namespace, labels[0])}
	case 2:
		return []ident.Object{Service.Object(labels[1], labels[0]), Service.Object(namespace, labels[1])}
	case 3:
		return []ident.Object{Service.Object(labels[2], labels[1])}
	}
	return nil
}
