package chartlist

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a chart list. The YAML decoder has its own for nesting and aliases.
const (
	MaxBytes    = 4 << 20
	MaxReleases = 1000
)

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)

// lineError is a fault at a known line.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }
func (e *lineError) Unwrap() error { return e.err }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line: line, err: fmt.Errorf(format, args...)}
}

// lineAfter is the number of the line on which this beginning of a file ends.
func lineAfter(before []byte) int { return 1 + bytes.Count(before, []byte("\n")) }

// toText gives a file's content in UTF-8.
func toText(data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, errorAt(lineAfter(text), "this is not UTF-8 text: save the file as UTF-8")
	}
	return text, nil
}

// readDocument returns the root of a YAML or JSON file, or nil if it holds nothing.
func readDocument(text []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(text)))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, prepare(root, 0)
		case err != nil:
			return nil, syntaxError(err, text)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "a second YAML document begins here: keep the whole list in one")
		default:
			root = document.Content[0]
		}
	}
}
