package override

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// Version is the newest format of the stored overrides. Version 2 added strips without an object,
	// DeleteKinds and KeepKinds.
	Version = 2
	// maxBytes is what a standard SSM parameter holds.
	maxBytes = 4096
)

// ErrInvalid marks overrides that can be neither stored nor obeyed, as opposed to a failed call.
var ErrInvalid = errors.New("invalid overrides")

// stored is the parameter's value.
type stored struct {
	Version int    `json:"version"`
	StackID string `json:"stackId"`
	Set
}

// Encode gives the stored form of one stack's overrides.
func Encode(set Set, stackID string) (string, error) {
	if err := set.Validate(); err != nil {
		return "", err
	}
	data, err := json.Marshal(stored{Version: Version, StackID: stackID, Set: set})
	if err != nil {
		return "", err
	}
	// SSM refuses "{{", which JSON has only inside strings, where it can be escaped.
	value := strings.ReplaceAll(string(data), "{{", `\u007b\u007b`)
	if len(value) > maxBytes {
		return "", fmt.Errorf("they would take %d bytes, and an SSM parameter holds %d: clear some first", len(value), maxBytes)
	}
	return value, nil
}

// Decode is strict, because an override that was dropped could delete what it was meant to keep.
func Decode(value, stackID string) (Set, error) {
	var head struct{ Version int }
	if err := json.Unmarshal([]byte(value), &head); err != nil {
		return Set{}, err
	}
	if head.Version < 1 || head.Version > Version {
		return Set{}, fmt.Errorf("they are in format version %d, and this program reads versions 1 to %d", head.Version, Version)
	}
	var doc stored
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&doc); err != nil {
		return Set{}, err
	}
	if doc.StackID != stackID {
		return Set{}, fmt.Errorf("they were written for another stack, %.300q", doc.StackID)
	}
	if doc.Version == 1 && slices.ContainsFunc(doc.Strip, Strip.Everywhere) {
		return Set{}, errors.New("a strip has no object, which format version 1 requires")
	}
	return doc.Set, doc.Validate()
}
