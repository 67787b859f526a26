package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// properties reads values by name and collects what is wrong with them.
type properties struct {
	raw    map[string]json.RawMessage
	values map[string]any
	faults []error
}

func readProperties(data json.RawMessage) (*properties, error) {
	var p properties
	if len(data) == 0 {
		return &p, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if errors.Join(decoder.Decode(&p.values), json.Unmarshal(data, &p.raw)) != nil {
		return nil, errors.New("ResourceProperties is not an object")
	}
	return &p, nil
}

func (p *properties) fault(name string, err error) {
	if err != nil {
		p.faults = append(p.faults, fmt.Errorf("property %s: %w", name, err))
	}
}

func (p *properties) has(name string) bool { return p.values[name] != nil }

func (p *properties) text(name string) string {
	text, ok := p.values[name].(string)
	if !ok && p.has(name) {
		p.fault(name, errors.New("must be a string"))
	}
	return text
}

// setting is a value as settings.Set reads it. Only a caller other than CloudFormation can send a number or a boolean.
func (p *properties) setting(name string) string {
	switch value := p.values[name].(type) {
	case json.Number, bool:
		return fmt.Sprint(value)
	case []any:
		return strings.Join(p.list(name), ",")
	}
	return strings.TrimSpace(p.text(name))
}

func (p *properties) optional(name string, check func(string) error) string {
	text := p.text(name)
	if text != "" {
		p.fault(name, check(text))
	}
	return text
}

func (p *properties) required(name string, check func(string) error) string {
	if !p.has(name) || p.values[name] == "" {
		p.fault(name, errors.New("is required"))
	}
	return p.optional(name, check)
}

func (p *properties) flag(name string) bool {
	text := strings.ToLower(p.setting(name))
	if text != "" && text != "true" && text != "false" {
		p.fault(name, fmt.Errorf("%.40q is not true or false", text))
	}
	return text == "true"
}

// list drops empty items, since an empty CommaDelimitedList parameter is a list of one.
func (p *properties) list(name string) []string {
	var all []string
	if p.has(name) && json.Unmarshal(p.raw[name], &all) != nil {
		p.fault(name, errors.New("must be a list of strings"))
	}
	items := []string{}
	for _, item := range all {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// document is JSON that comes inside a string, or as it is. A string may have been read from a file, with its byte order mark.
func (p *properties) document(name string) string {
	switch value := p.values[name].(type) {
	case nil:
		return ""
	case string:
		return strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF"))
	}
	return string(p.raw[name])
}

// object is only compacted, never decoded, so its keys keep their order and its numbers their digits.
func (p *properties) object(name string) json.RawMessage {
	var compact bytes.Buffer
	var keys map[string]json.RawMessage
	if json.Compact(&compact, []byte(cmp.Or(p.document(name), "{}"))) != nil {
		p.fault(name, errors.New("is not valid JSON"))
	} else if json.Unmarshal(compact.Bytes(), &keys) != nil || keys == nil {
		p.fault(name, errors.New("must be a JSON object, keyed by release name"))
	}
	return compact.Bytes()
}

func (p *properties) releases() []chartlist.Entry {
	entries, err := chartlist.Decode(p.document("Releases"))
	if err != nil {
		p.faults = append(p.faults, err)
	}
	return entries
}

func (p *properties) settings() settings.Settings {
	var s settings.Settings
	for _, name := range settings.Names() {
		value := p.setting(name)
		if value == "" {
			continue
		}
		if err := s.Set(name, value); err != nil {
			p.faults = append(p.faults, fmt.Errorf("property %w", err))
		}
	}
	if err := s.CheckForStack(); err != nil {
		p.faults = append(p.faults, err)
	}
	return s
}
