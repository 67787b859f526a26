package object

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

var secretProviderClass = ident.ParseKind("SecretProviderClass.secrets-store.csi.x-k8s.io")

// PodFacts are those of a Pod, or of the pods that a workload makes. A ServiceAccount has only Mounts, for its pull secrets.
type PodFacts struct {
	Labels  map[string]string
	Images  []string
	Account ident.Object
	Node    string
	// Claims names the claims that it mounts, and Templates a StatefulSet's claim templates.
	Claims, Templates []string
	// Ephemeral names its ephemeral volumes. Each has a claim that is named after the pod and the volume.
	Ephemeral []string
	// InlineDrivers are the CSI drivers of its inline volumes. Plugins are the drivers that it registers with the kubelet.
	InlineDrivers, Plugins []string
	// Mounts lists what it names and cannot start without: Secrets, ConfigMaps, SecretProviderClasses, its PriorityClass and its RuntimeClass.
	Mounts []ident.Object
	// NetworkPlugin is set if it mounts the node's folder of CNI plugins or of their settings.
	NetworkPlugin bool
	// Ready and Wanted count its pods.
	Ready, Wanted int64
	// Outcome is how a Job or a Pod has ended, and Status says how far it has come.
	Outcome Outcome
	Status  string
}

// Outcome is how a Job or a Pod has ended.
type Outcome string

// The outcomes. One that still runs has none.
const (
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
)

func readPods(o *Object, b Body, f *Facts) {
	template := b.PodTemplate()
	spec := template.Map("spec")
	f.Pod = PodFacts{
		Labels: template.Strings("metadata", "labels"), Node: spec.Text("nodeName"), Templates: b.ClaimTemplates(),
		Account: ServiceAccount.Object(o.ID.Namespace, cmp.Or(spec.Text("serviceAccountName"), "default")),
		Ready:   b.Number("status", "readyReplicas") + b.Number("status", "numberReady"),
		Wanted:  b.Number("spec", "replicas") + b.Number("status", "desiredNumberScheduled"),
	}
	for _, container := range spec.Maps("containers") {
		f.Pod.Images = append(f.Pod.Images, container.Text("image"))
		f.Pod.readEnvironment(o.ID.Namespace, container)
	}
	// An init container often borrows another project's image, so its image recognises nothing.
	for _, container := range spec.Maps("initContainers") {
		f.Pod.readEnvironment(o.ID.Namespace, container)
	}
	for _, volume := range spec.Maps("volumes") {
		f.Pod.readVolume(o.ID.Namespace, volume)
	}
	f.Pod.readPullSecrets(o.ID.Namespace, spec)
	f.Pod.mount(PriorityClass, "", spec.Text("priorityClassName"))
	f.Pod.mount(RuntimeClass, "", spec.Text("runtimeClassName"))
	switch o.ID.Kind {
	case Pod:
		f.Pod.Labels = o.Labels
		f.Pod.readPodStatus(b)
	case Job:
		f.Pod.readJobStatus(b)
	}
}

func (p *PodFacts) mount(kind ident.Kind, namespace, name string) {
	if id := kind.Object(namespace, name); name != "" && !slices.Contains(p.Mounts, id) {
		p.Mounts = append(p.Mounts, id)
	}
}

func (p *PodFacts) readPullSecrets(namespace string, holder Body) {
	for _, secret := range holder.Maps("imagePullSecrets") {
		p.mount(Secret, namespace, secret.Text("name"))
	}
}

func (p *PodFacts) readEnvironment(namespace string, container Body) {
	for _, variable := range container.Maps("env") {
		p.mount(Secret, namespace, variable.Text("valueFrom", "secretKeyRef", "name"))
		p.mount(ConfigMap, namespace, variable.Text("valueFrom", "configMapKeyRef", "name"))
	}
	for _, source := range container.Maps("envFrom") {
		p.mount(Secret, namespace, source.Text("secretRef", "name"))
		p.mount(ConfigMap, namespace, source.Text("configMapRef", "name"))
	}
}

func (p *PodFacts) readVolume(namespace string, volume Body) {
	p.mount(Secret, namespace, volume.Text("secret", "secretName"))
	p.mount(ConfigMap, namespace, volume.Text("configMap", "name"))
	p.mount(secretProviderClass, namespace, volume.Text("csi", "volumeAttributes", "secretProviderClass"))
	for _, source := range volume.Maps("projected", "sources") {
		p.mount(Secret, namespace, source.Text("secret", "name"))
		p.mount(ConfigMap, namespace, source.Text("configMap", "name"))
	}
	if name := volume.Text("persistentVolumeClaim", "claimName"); name != "" {
		p.Claims = append(p.Claims, name)
	}
	if volume.Map("ephemeral") != nil {
		p.Ephemeral = append(p.Ephemeral, volume.Text("name"))
	}
	if driver := volume.Text("csi", "driver"); driver != "" {
		p.InlineDrivers = append(p.InlineDrivers, driver)
	}
	path := volume.Text("hostPath", "path")
	if _, folder, ok := strings.Cut(path, "/kubelet/plugins/"); ok {
		p.Plugins = append(p.Plugins, strings.Trim(folder, "/"))
	}
	if strings.Contains(path, "/cni/") {
		p.NetworkPlugin = true
	}
}

func (p *PodFacts) readPodStatus(b Body) {
	phase := Outcome(b.Text("status", "phase"))
	p.Status = strings.TrimSpace(fmt.Sprintf("phase %s %s", phase, b.Text("status", "reason")))
	if phase == Succeeded || phase == Failed {
		p.Outcome = phase
	}
	p.Wanted = 1
	if b.Condition("Ready").Text("status") == "True" {
		p.Ready = 1
	}
}

func (p *PodFacts) readJobStatus(b Body) {
	p.Status = fmt.Sprintf("pods: %d active, %d succeeded, %d failed",
		b.Number("status", "active"), b.Number("status", "succeeded"), b.Number("status", "failed"))
	for name, outcome := range map[string]Outcome{"Complete": Succeeded, "Failed": Failed} {
		if condition := b.Condition(name); condition.Text("status") == "True" {
			p.Outcome, p.Status = outcome, condition.Text("reason")+"; "+p.Status
		}
	}
}

// ClaimStem is what the names of a StatefulSet's claims from one template have in common.
func ClaimStem(set ident.Object, template string) ident.Object {
	return PVC.Object(set.Namespace, template+"-"+set.Name)
}

// StemOf strips the ordinal from a claim's name. Without one it gives the zero value.
func StemOf(claim ident.Object) ident.Object {
	stem, numbered := strings.CutSuffix(strings.TrimRight(claim.Name, "0123456789"), "-")
	if !numbered || stem+"-" == claim.Name {
		return ident.Object{}
	}
	return claim.Kind.Object(claim.Namespace, stem)
}
