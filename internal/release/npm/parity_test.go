package npm_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBothConstructsGiveTheSameTemplates(t *testing.T) {
	need(t)
	given := map[string]bool{}
	ran, foreignFindings := 0, 0
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			reference, port := newApp(t, inGo), newApp(t, inTypeScript)
			s.build(reference)
			s.build(port)
			want, got := synthesize(t, reference), synthesize(t, port)

			require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
			for name := range want {
				assert.JSONEq(t, encode(want[name]), encode(got[name]), name)
			}
			for _, a := range []*app{reference, port} {
				ours, others := nagFindings(t, a)
				assert.Empty(t, ours, "cdk-nag 3")
				foreignFindings += others
			}
			for _, text := range s.shows {
				assert.True(t, strings.Contains(strings.ToLower(encode(got)), strings.ToLower(text)), "the app does not show %s", text)
			}
			for name, set := range reference.given {
				given[name] = given[name] || set
			}
			ran++
		})
	}
	if ran < len(shapes) {
		return
	}
	assert.NotZero(t, foreignFindings, "cdk-nag did run: the shapes' own resources break its rules")
	for field := range reflect.TypeFor[props]().Fields() {
		assert.True(t, given[field.Name], "no shape sets the prop %s", field.Name)
	}
}

// synthesize gives each entry of each template, and each teardown's warnings, under a name that says where it is.
func synthesize(t *testing.T, a *app) object {
	dir := *a.Synth(nil).Directory()
	outcome := object{}
	for _, file := range slices.Concat(must(filepath.Glob(dir+"/*.template.json")), must(filepath.Glob(dir+"/*/*.template.json"))) {
		var template map[string]object
		require.NoError(t, json.Unmarshal(must(os.ReadFile(file)), &template))
		for section, entries := range template {
			for id, entry := range entries {
				outcome[filepath.Base(file)+" "+section+" "+id] = normalize("", entry)
			}
		}
	}
	for _, teardown := range a.teardowns {
		outcome["warnings of "+*teardown.Node().Path()] = warnings(teardown)
	}
	return outcome
}

// warnings is in lower case, since each language has its own spelling of a prop's name.
func warnings(teardown teardown) (all []string) {
	for _, entry := range *teardown.Node().Metadata() {
		if *entry.Type == "aws:cdk:warning" {
			all = append(all, strings.ToLower(fmt.Sprint(entry.Data)))
		}
	}
	return all
}

// normalize leaves out the hashes of files, and sorts the lists whose order means nothing.
func normalize(key string, value any) any {
	switch value := value.(type) {
	case object:
		delete(value, "TemplateURL")
		if strings.HasPrefix(fmt.Sprint(value["Handler"]), "framework.") {
			delete(value["Code"].(object), "S3Key")
		}
		for key, item := range value {
			value[key] = normalize(key, item)
		}
	case []any:
		for i, item := range value {
			value[i] = normalize("", item)
		}
		if key == "Statement" || key == "rules_to_suppress" {
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
		}
	}
	return value
}

func encode(value any) string { return string(must(json.Marshal(value))) }
