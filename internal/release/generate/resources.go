package generate

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

// data is the content of resources.json.
type data struct {
	// Resources is the construct with no feature on.
	Resources       object   `json:"resources"`
	Features        []change `json:"features"`
	LogKeyStatement any      `json:"logKeyStatement"`
}

// change is what one feature does, as a JSON merge patch (RFC 7386). It applies if all of When are on.
type change struct {
	When  []string `json:"when"`
	Patch object   `json:"patch"`
}

func renderResources() (_ string, err error) {
	var d data
	if d.Resources, _, err = sampleWith(nil); err != nil {
		return "", err
	}
	for _, f := range features {
		on := f.needs
		if f.setUp != nil {
			on = append(slices.Clone(f.needs), f.name)
		}
		resources, keyStatement, err := sampleWith(on)
		if err != nil {
			return "", fmt.Errorf("feature %s: %w", f.name, err)
		}
		d.Features = append(d.Features, change{on, difference(d.with(on), resources)})
		if keyStatement != nil {
			d.LogKeyStatement = keyStatement
		}
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(d)
	return out.String(), err
}

// with is the resources that the changes so far give for these features.
func (d data) with(on []string) object {
	resources := d.Resources
	for _, c := range d.Features {
		if !slices.ContainsFunc(c.When, func(name string) bool { return !slices.Contains(on, name) }) {
			resources = patched(resources, c.Patch)
		}
	}
	return resources
}

func sampleWith(on []string) (resources object, keyStatement any, err error) {
	dir, err := os.MkdirTemp("", "helm-teardown-sample-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	s, err := newSample(dir, slices.Contains(on, "nested"))
	if err != nil {
		return nil, nil, err
	}
	for _, f := range features {
		if slices.Contains(on, f.name) {
			f.setUp(s)
		}
	}
	return describe(s)
}

// difference is the merge patch that turns before into after.
func difference(before, after object) object {
	patch := object{}
	for key := range before {
		if _, stays := after[key]; !stays {
			patch[key] = nil
		}
	}
	for key, value := range after {
		old, wasObject := before[key].(object)
		now, isObject := value.(object)
		switch {
		case reflect.DeepEqual(before[key], value):
		case wasObject && isObject:
			patch[key] = difference(old, now)
		default:
			patch[key] = value
		}
	}
	return patch
}

func patched(target, patch object) object {
	result := object{}
	maps.Copy(result, target)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case object:
			inner, _ := result[key].(object)
			result[key] = patched(inner, value)
		default:
			result[key] = value
		}
	}
	return result
}
