package chartlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// member is one key of an object in a resource property. Properties are read as JSON, since YAML forbids a few
// characters that a deployed stack's chart values may hold.
type member struct {
	key   string
	value json.RawMessage
}

// checkJSON does not use the decoder's words, which could quote a chart value.
func checkJSON(data []byte) error {
	if len(data) > MaxBytes {
		return errTooLarge
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return fmt.Errorf("not valid JSON at byte %d", syntax.Offset)
	}
	return nil
}

// members lists the keys of a valid JSON object in order, which a map would lose. Null has none.
func members(object json.RawMessage, what string) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	switch open, err := decoder.Token(); {
	case err == nil && open == nil:
		return nil, nil
	case open != json.Delim('{'):
		return nil, fmt.Errorf("%s must be a mapping of keys to values", what)
	}
	var list []member
	seen := map[string]bool{}
	for decoder.More() {
		key, err := decoder.Token()
		m := member{key: fmt.Sprint(key)}
		if err := errors.Join(err, decoder.Decode(&m.value)); err != nil {
			return nil, fmt.Errorf("%s is not valid JSON", what)
		}
		if seen[m.key] {
			return nil, fmt.Errorf("%s has the duplicate key %.80q", what, m.key)
		}
		list, seen[m.key] = append(list, m), true
	}
	return list, nil
}

// jsonFields lists an entry's keys as a file's are. Only the values that a teardown reads are decoded.
func jsonFields(entry json.RawMessage, what string) ([]field, error) {
	list, err := members(entry, what)
	keys := make([]field, len(list))
	for i, m := range list {
		keys[i].key = m.key
		if m.key != "name" && !slices.Contains(entryKeys, m.key) {
			continue
		}
		value, err := readDocument(m.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %s cannot be read", what, m.key)
		}
		if keys[i].value = value; value == nil {
			keys[i].value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
		}
	}
	return keys, err
}
