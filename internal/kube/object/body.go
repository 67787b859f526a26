package object

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Body is a live object or a manifest, or a part of one. A field that is missing, or of another type,
// reads as empty.
type Body map[string]any

// Field reads any value.
func (b Body) Field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(b, path...)
	return value
}

// Text reads a string.
func (b Body) Text(path ...string) string {
	s, _ := b.Field(path...).(string)
	return s
}

// Number reads an integer.
func (b Body) Number(path ...string) int64 {
	switch n := b.Field(path...).(type) {
	case int64:
		return n
	case float64:
		return int64(n)
	}
	return 0
}

// Map reads a mapping.
func (b Body) Map(path ...string) Body {
	m, _ := b.Field(path...).(map[string]any)
	return m
}

// Maps reads a list of mappings.
func (b Body) Maps(path ...string) []Body {
	var bodies []Body
	for _, m := range items[map[string]any](b.Field(path...)) {
		bodies = append(bodies, m)
	}
	return bodies
}

// Texts reads a list of strings.
func (b Body) Texts(path ...string) []string { return items[string](b.Field(path...)) }

func items[T any](field any) []T {
	list, _ := field.([]any)
	var typed []T
	for _, item := range list {
		if t, ok := item.(T); ok {
			typed = append(typed, t)
		}
	}
	return typed
}

// Strings reads a mapping of strings, such as labels.
func (b Body) Strings(path ...string) map[string]string {
	texts, _, _ := unstructured.NestedStringMap(b, path...)
	return texts
}

// PodTemplate is the pod template of a workload. For a Pod it is the Pod.
func (b Body) PodTemplate() Body {
	if template := b.Map("spec", "template"); template != nil {
		return template
	}
	if template := b.Map("spec", "jobTemplate", "spec", "template"); template != nil {
		return template
	}
	return b
}

// Selector reads a label selector. It is nil if there is none, or if it is malformed.
func (b Body) Selector(path ...string) labels.Selector {
	fields := b.Map(path...)
	var selector metav1.LabelSelector
	if fields == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return nil
	}
	return parsed
}

// Condition finds a status condition by its type.
func (b Body) Condition(name string) Body {
	for _, condition := range b.Maps("status", "conditions") {
		if condition.Text("type") == name {
			return condition
		}
	}
	return nil
}

// ClaimTemplates names a StatefulSet's volume claim templates.
func (b Body) ClaimTemplates() []string {
	var names []string
	for _, template := range b.Maps("spec", "volumeClaimTemplates") {
		names = append(names, template.Text("metadata", "name"))
	}
	return names
}
