package chartlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Decode reads the Releases property: a JSON array of entries, in install order. Empty text is an
// empty list. Needs are left for Merge to check, since they may name releases that it appends.
func Decode(releasesJSON string) ([]Entry, error) {
	entries, err := decode(strings.TrimSpace(releasesJSON))
	if err != nil {
		return nil, fmt.Errorf("property Releases: %w", err)
	}
	return entries, nil
}

func decode(releasesJSON string) ([]Entry, error) {
	if releasesJSON == "" {
		return []Entry{}, nil
	}
	if err := checkJSON([]byte(releasesJSON)); err != nil {
		return nil, err
	}
	var list []json.RawMessage
	if json.Unmarshal([]byte(releasesJSON), &list) != nil {
		return nil, errors.New(`must be a JSON array such as [{"name":"shop","namespace":"shop"}]`)
	}
	if len(list) > MaxReleases {
		return nil, errTooMany
	}
	entries := make([]Entry, len(list))
	for i, item := range list {
		keys, err := jsonFields(item, fmt.Sprintf("entry %d", i+1))
		if err != nil {
			return nil, err
		}
		name := slices.IndexFunc(keys, func(f field) bool { return f.key == "name" })
		if name < 0 {
			return nil, fmt.Errorf(`entry %d has no "name"`, i+1)
		}
		if entries[i].Name, err = text(keys[name].value); err == nil {
			err = ident.CheckReleaseName(entries[i].Name)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: name: %w", i+1, err)
		}
		if _, err := entries[i].apply(keys); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Merge applies the EnabledCharts and Charts properties to a list, and validates the result. Names that
// only they hold are appended, the enabled ones first. It does not change its arguments.
func Merge(entries []Entry, enabled []string, charts json.RawMessage) ([]Entry, error) {
	merged := slices.Clone(entries)
	for _, name := range enabled {
		if err := ident.CheckReleaseName(name); err != nil {
			return nil, fmt.Errorf("property EnabledCharts: %w", err)
		}
		if merged = include(merged, name); len(merged) > MaxReleases {
			return nil, errTooMany
		}
	}
	merged, err := overlay(merged, bytes.TrimSpace(charts))
	if err != nil {
		return nil, fmt.Errorf("property Charts: %w", err)
	}
	if err := Validate(merged); err != nil {
		return nil, err
	}
	return merged, nil
}

func include(entries []Entry, name string) []Entry {
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name }) {
		return entries
	}
	return append(entries, Entry{Name: name})
}

// overlay applies each chart's overrides to every entry of that name.
func overlay(entries []Entry, chartsJSON []byte) ([]Entry, error) {
	if len(chartsJSON) == 0 {
		return entries, nil
	}
	if err := checkJSON(chartsJSON); err != nil {
		return nil, err
	}
	charts, err := members(chartsJSON, "it")
	if err != nil {
		return nil, err
	}
	for _, chart := range charts {
		if err := ident.CheckReleaseName(chart.key); err != nil {
			return nil, err
		}
		keys, err := jsonFields(chart.value, "entry "+chart.key)
		if err != nil {
			return nil, err
		}
		if entries = include(entries, chart.key); len(entries) > MaxReleases {
			return nil, errTooMany
		}
		for i := range entries {
			if entries[i].Name != chart.key {
				continue
			}
			if _, err := entries[i].apply(keys); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}
