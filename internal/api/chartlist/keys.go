package chartlist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/api/spelling"
)

var (
	entryKeys = []string{"namespace", "needs", "timeout"}
	// installKeys only matter to an installer that shares the file.
	installKeys = []string{
		"enabled", "chart", "version", "repo_name", "repo_url", "use_oci", "create_namespace",
		"wait", "wait_timeout", "values", "autoscaled_replicas",
	}
	// synonyms are other tools' words for our keys. To drop one would change what is removed, or when.
	synonyms = map[string]string{"ns": "namespace", "dependson": "needs", "requires": "needs", "after": "needs"}
	keyWords = regexp.MustCompile(`[-\w./]+`)
)

// apply sets the entry's fields from a mapping's keys, and returns those that it does not know.
// A null value clears a field.
func (e *Entry) apply(keys []field) (unknown []field, err error) {
	for _, f := range keys {
		switch {
		case slices.Contains(entryKeys, f.key):
			if err := e.set(f.key, f.value); err != nil {
				return nil, errorAt(f.line, "%.80s: %s: %w", e.Name, f.key, err)
			}
		case slices.Contains(installKeys, f.key):
		default:
			if meant, ok := misspelling(f.key, entryKeys); ok {
				return nil, errorAt(f.line, "%.80s: unknown key %.80q: did you mean %q?", e.Name, f.key, meant)
			}
			// YAML takes "needs:[a]" or a stray character before a key as part of the key.
			for _, word := range keyWords.FindAllString(f.key, -1) {
				if slices.Contains(entryKeys, word) {
					return nil, errorAt(f.line, "%.80s: unknown key %.80q: write %q, a colon and a space", e.Name, f.key, word)
				}
			}
			unknown = append(unknown, f)
		}
	}
	return unknown, nil
}

func (e *Entry) set(key string, value *yaml.Node) (err error) {
	if key == "needs" {
		e.Needs, err = names(value)
		return err
	}
	s, err := text(value)
	switch {
	case err != nil:
	case key == "namespace":
		if e.Namespace = s; s != "" {
			err = ident.CheckNamespace(s)
		}
	case s == "":
		e.Timeout = 0
	default:
		e.Timeout, err = settings.ParseDuration(s)
	}
	return err
}

// text reads a scalar as it was written, so that a name such as 007 or "no" stays what it is.
func text(n *yaml.Node) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", fmt.Errorf("must be a single value, not %s", describe(n))
	case isNull(n):
		return "", nil
	case len(n.Value) > maxText:
		return "", fmt.Errorf("is longer than the limit of %d bytes", maxText)
	}
	return strings.TrimSpace(n.Value), nil
}

func names(n *yaml.Node) ([]string, error) {
	if isNull(n) {
		return nil, nil
	}
	list := []string{}
	for _, item := range items(n) {
		name, err := text(item)
		if err != nil || name == "" {
			return nil, errors.New("must be a list of release names, such as [cert-manager]")
		}
		list = append(list, name)
	}
	return list, nil
}

// misspelling finds the known word that a word was probably meant to be.
func misspelling(word string, known []string) (string, bool) {
	if meant := synonyms[spelling.Fold(word)]; meant != "" && slices.Contains(known, meant) {
		return meant, true
	}
	return spelling.Meant(word, known)
}
