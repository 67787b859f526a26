package chartlist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a chart list.
const (
	MaxBytes    = 4 << 20
	MaxReleases = 1000
	maxDepth    = 100
)

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)
	errSyntax   = errors.New("not valid YAML or JSON")
)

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

// surrogate begins each half of an emoji as Python's JSON writes it, which the YAML library refuses. Only chart values
// can hold one, and those are not read, so a private-use character can take its place.
var surrogate = regexp.MustCompile(`\\u[dD]([89a-fA-F])`)

// readDocument returns the root of a YAML or JSON file, or nil if it holds nothing.
func readDocument(text []byte) (root *yaml.Node, err error) {
	text = surrogate.ReplaceAll(text, []byte(`\ue$1`))
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, err
	}
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "a second YAML document begins here: keep the whole list in one")
		default:
			root = document.Content[0]
			if err := checkDuplicates(root, 0); err != nil {
				return nil, err
			}
		}
	}
}

func syntaxError(err error, text []byte) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return fmt.Errorf("%w: %w", errSyntax, err)
	case fault.Stage == yaml.ReaderStage:
		return errorAt(lineAfter(text[:min(fault.Mark.Index, len(text))]), "this is not UTF-8 text, or has a control character: save the file as UTF-8")
	case fault.Stage == yaml.ComposerStage:
		// The library would quote the alias, which may be a password that begins with a star.
		return errorAt(fault.Mark.Line, "an alias names no anchor defined above it")
	}
	return errorAt(fault.Mark.Line, "%w: %s", errSyntax, fault.Message)
}
