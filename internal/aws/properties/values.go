package properties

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

// reader reads values by name and collects what is wrong with them.
type reader struct {
	raw    map[string]json.RawMessage
	values map[string]any
	faults []error
}

func read(data json.RawMessage) (*reader, error) {
	var p reader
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

func (p *reader) fault(name string, err error) {
	if err != nil {
		p.faults = append(p.faults, fmt.Errorf("property %s: %w", name, err))
	}
}

func (p *reader) has(name string) bool { return p.values[name] != nil }

func (p *reader) text(name string) string {
	text, ok := p.values[name].(string)
	if !ok && p.has(name) {
		p.fault(name, errors.New("must be a string"))
	}
	return text
}

// setting is a value as settings.Set reads it. Only a caller other than CloudFormation can send a number or a boolean.
func (p *reader) setting(name string) string {
	switch value := p.values[name].(type) {
	case json.Number, bool:
		return fmt.Sprint(value)
	case []any:
		return strings.Join(p.list(name), ",")
	}
	return strings.TrimSpace(p.text(name))
}

func (p *reader) optional(name string, check func(string) error) string {
	text := p.text(name)
	if text != "" {
		p.fault(name, check(text))
	}
	return text
}

func (p *reader) required(name string, check func(string) error) string {
	if !p.has(name) || p.values[name] == "" {
		p.fault(name, errors.New("is required"))
	}
	return p.optional(name, check)
}

func (p *reader) flag(name string) bool {
	text := strings.ToLower(p.setting(name))
	if text != "" && text != "true" && text != "false" {
		p.fault(name, fmt.Errorf("%.40q is not true or false", text))
	}
	return text == "true"
}

// list drops empty items, since an empty CommaDelimitedList parameter is a list of one.
func (p *reader) list(name string) []string {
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
func (p *reader) document(name string) string {
	switch value := p.values[name].(type) {
	case nil:
		return ""
	case string:
		return strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF"))
	}
	return string(p.raw[name])
}

// object is only compacted, never decoded, so its keys keep their order and its numbers their digits.
func (p *reader) object(name string) json.RawMessage {
	var compact bytes.Buffer
	var keys map[string]json.RawMessage
	if json.Compact(&compact, []byte(cmp.Or(p.document(name), "{}"))) != nil {
		p.fault(name, errors.New("is not valid JSON"))
	} else if json.Unmarshal(compact.Bytes(), &keys) != nil || keys == nil {
		p.fault(name, errors.New("must be a JSON object, keyed by release name"))
	}
	return compact.Bytes()
}

func (p *reader) releases() []chartlist.Entry {
	entries, err := chartlist.Decode(p.document("Releases"))
	if err != nil {
		p.faults = append(p.faults, err)
	}
	return entries
}

func (p *reader) settings() settings.Settings {
	var s settings.Settings
	for _, name := range settings.Names() {
		value := p.setting(name)
		if name == "OnRemoval" {
			value = cmp.Or(value, p.setting(CheckedOnRemoval))
		}
		if value == "" {
			continue
		}
		if err := s.Set(name, value); err != nil {
			p.faults = append(p.faults, fmt.Errorf("property %w", err))
		}
	}
	p.fault("Ephemeral", s.CheckEphemeral())
	if err := s.CheckForStack(); err != nil {
		p.faults = append(p.faults, err)
	}
	return s
}
