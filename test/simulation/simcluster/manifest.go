package simcluster

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

type (
	// M is a mapping in a manifest.
	M = map[string]any
	// L is a list in a manifest.
	L = []any

	// Manifest is an object to create. Its methods give a changed copy.
	Manifest M
	// Manifests is several of them.
	Manifests []Manifest
	// YAML is a stream of manifests as text.
	YAML string

	// Part is a Manifest, Manifests or YAML.
	Part interface{ manifests() Manifests }
)

func (m Manifest) manifests() Manifests   { return Manifests{m} }
func (ms Manifests) manifests() Manifests { return ms }

func (text YAML) manifests() (ms Manifests) {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(text))); ; {
		var m Manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return ms
		} else if err != nil {
			panic(err) // a mistake in a test
		}
		if m != nil {
			ms = append(ms, m)
		}
	}
}

// Join makes one list of the parts.
func Join(parts ...Part) (ms Manifests) {
	for _, part := range parts {
		ms = append(ms, part.manifests()...)
	}
	return ms
}

// NewManifest is an object of any kind, in version v1, with nothing but a name.
func NewManifest(kind ident.Kind, name string) Manifest {
	return Manifest{"apiVersion": schema.GroupVersion{Group: kind.Group, Version: "v1"}.String(), "kind": kind.Kind, "metadata": M{"name": name}}
}

// ID names the object. It has a namespace only if the manifest does.
func (m Manifest) ID() ident.Object {
	b := object.Body(m)
	return object.KindOf(b.Text("apiVersion"), b.Text("kind")).Object(b.Text("metadata", "namespace"), b.Text("metadata", "name"))
}

// With sets any field.
func (m Manifest) With(value any, path ...string) Manifest { return with(m, value, path...) }

// Adding appends to any list.
func (m Manifest) Adding(item any, path ...string) Manifest {
	list, _ := object.Body(m).Field(path...).(L)
	return m.With(append(slices.Clone(list), item), path...)
}

// In sets the namespace.
func (m Manifest) In(namespace string) Manifest { return m.With(namespace, "metadata", "namespace") }

// Annotated sets an annotation.
func (m Manifest) Annotated(key, value string) Manifest {
	return m.With(value, "metadata", "annotations", key)
}

// Labelled sets a label.
func (m Manifest) Labelled(key, value string) Manifest {
	return m.With(value, "metadata", "labels", key)
}

// Finalized adds a finalizer.
func (m Manifest) Finalized(finalizer string) Manifest {
	return m.Adding(finalizer, "metadata", "finalizers")
}

// OwnedBy adds an owner reference.
func (m Manifest) OwnedBy(owner *Object) Manifest {
	return m.Adding(owner.Reference(), "metadata", "ownerReferences")
}

// Kept sets Helm's resource policy.
func (m Manifest) Kept() Manifest { return m.Annotated(object.PolicyAnnotation, "keep") }

// Hook makes the manifest a Helm hook for events such as "pre-delete".
func (m Manifest) Hook(events string) Manifest { return m.Annotated(object.HookAnnotation, events) }

// inPod gives the path to a field of a Pod, or of a workload's pod template.
func (m Manifest) inPod(path ...string) []string {
	if m["kind"] == object.Pod.Kind {
		return path
	}
	return append([]string{"spec", "template"}, path...)
}

// WithPod sets a field of a Pod, or of a workload's pod template.
func (m Manifest) WithPod(value any, path ...string) Manifest {
	return m.With(value, m.inPod(path...)...)
}

// Image sets the image of a pod's only container.
func (m Manifest) Image(image string) Manifest {
	return m.WithPod(L{M{"name": "main", "image": image}}, "spec", "containers")
}

// WithVolume adds a volume to a pod.
func (m Manifest) WithVolume(name string, source M) Manifest {
	return m.Adding(with(source, name, "name"), m.inPod("spec", "volumes")...)
}

// Mounting has a pod mount a claim.
func (m Manifest) Mounting(claim string) Manifest {
	return m.WithVolume(claim, M{"persistentVolumeClaim": M{"claimName": claim}})
}

// Inline gives a pod an inline volume of a CSI driver.
func (m Manifest) Inline(driver string) Manifest {
	return m.WithVolume("inline", M{"csi": M{"driver": driver}})
}

// On binds a pod to a node.
func (m Manifest) On(node string) Manifest { return m.WithPod(node, "spec", "nodeName") }

// StoppingAfter sets how long a pod takes to stop.
func (m Manifest) StoppingAfter(d time.Duration) Manifest {
	return m.WithPod(d.String(), "metadata", "annotations", StopAfter)
}

// In puts in a namespace those manifests, and those subjects of bindings, that name none.
// It leaves alone the built-in kinds at cluster scope.
func (ms Manifests) In(namespace string) Manifests {
	placed := slices.Clone(ms)
	for i, m := range placed {
		if id := m.ID(); id.Namespace == "" && !strings.HasPrefix(plurals[id.Kind.String()], "/") {
			m = m.In(namespace)
		}
		if subjects := object.Body(m).Maps("subjects"); subjects != nil {
			m = m.With(nil, "subjects")
			for _, subject := range subjects {
				if subject.Text("kind") == object.ServiceAccount.Kind && subject.Text("namespace") == "" {
					subject = with(subject, namespace, "namespace")
				}
				m = m.Adding(M(subject), "subjects")
			}
		}
		placed[i] = m
	}
	return placed
}
