package kube

import (
	"maps"
	"slices"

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
	n, _ := b.Field(path...).(int64)
	return n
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

// PodSpec is the pod specification of a Pod or of any workload.
func (b Body) PodSpec() Body {
	for _, path := range [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		if spec := b.Map(path...); spec != nil {
			return spec
		}
	}
	return b.Map("spec")
}

// Images lists the images of a Pod or of any workload.
func (b Body) Images() []string {
	var images []string
	for _, container := range b.PodSpec().Maps("containers") {
		images = append(images, container.Text("image"))
	}
	return images
}

// Selector is spec.selector as a label selector. Where there is none, as in old API versions, it is
// the labels of the pod template. It is nil if there are neither.
func (b Body) Selector() labels.Selector {
	var selector metav1.LabelSelector
	fields := b.Map("spec", "selector")
	keys := slices.Collect(maps.Keys(fields))
	if fields == nil || len(keys) > 0 && !slices.Contains(keys, "matchLabels") && !slices.Contains(keys, "matchExpressions") {
		template := b.Map("spec", "template", "metadata", "labels")
		if template == nil {
			return nil
		}
		fields = Body{"matchLabels": map[string]any(template)}
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return nil
	}
	return parsed
}

// ClaimTemplates names a StatefulSet's volume claim templates.
func (b Body) ClaimTemplates() []string {
	var names []string
	for _, template := range b.Maps("spec", "volumeClaimTemplates") {
		names = append(names, template.Text("metadata", "name"))
	}
	return names
}
