package chartlist

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// helmListMax is how many releases `helm list` prints unless it is given --max.
const helmListMax = 256

var errNotHelmList = errors.New(`the file, with "charts" as a key, must be a mapping of keys to values. ` +
	"The only list that can be read is the output of `helm list -o json` or `-o yaml`")

// helmList reads the output of `helm list`. It is sorted by name, which says nothing about order,
// so its entries make a graph without edges.
func (p *parser) helmList(root *yaml.Node) ([]Entry, error) {
	entries := []Entry{}
	for i, item := range items(root) {
		if i == MaxReleases {
			return nil, &lineError{line: item.Line, err: errTooMany}
		}
		keys, err := p.fields(item, "a release")
		// Any other list of names may well be in install order, which must not be dropped silently.
		if err != nil || !slices.ContainsFunc(keys, func(f field) bool { return f.key == "revision" }) {
			return nil, &lineError{line: item.Line, err: errNotHelmList}
		}
		entry := Entry{Name: textOf(keys, "name"), Namespace: textOf(keys, "namespace"), Needs: []string{}}
		if _, err := ident.ParseRelease(entry.Namespace + "/" + entry.Name); err != nil {
			return nil, &lineError{line: item.Line, err: err}
		}
		entries = append(entries, entry)
	}
	switch len(entries) {
	case 0:
		p.warn(root.Line, "it lists no release. `helm list` needs -A to look in every namespace")
	case helmListMax:
		p.warn(root.Line, "it lists %d releases, which is where `helm list` stops unless it is given --max", helmListMax)
	}
	if fault, ok := errors.AsType[*entryError](Validate(entries)); ok {
		return nil, &lineError{line: root.Content[fault.index].Line, err: fault}
	}
	return entries, nil
}

// textOf is a key's value, or "" if there is none or it is not text.
func textOf(keys []field, key string) (value string) {
	if i := slices.IndexFunc(keys, func(f field) bool { return f.key == key }); i >= 0 {
		value, _ = text(keys[i].value)
	}
	return value
}
