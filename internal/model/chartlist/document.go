package chartlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a chart list.
const (
	MaxBytes    = 4 << 20
	MaxReleases = 1000
	maxDepth    = 100
	// maxNodes bounds a document once its aliases are expanded.
	maxNodes = 5_000_000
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

// readDocument returns the checked root of a YAML or JSON file, or nil if it holds nothing.
func readDocument(data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	data, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	// The YAML parser refuses some valid JSON, such as escaped surrogate pairs.
	if json.Valid(data) {
		return readJSON(data)
	}
	root, err := readYAML(data)
	if root == nil {
		return nil, err
	}
	return root, checkTree(root)
}

// toUTF8 follows a byte order mark and names the line of the first byte that is not text.
func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("save the file as UTF-8: %w", err)
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, errorAt(number, "this is not UTF-8 text: save the file as UTF-8")
		}
	}
	return data, nil
}

func readYAML(data []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, data)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "a second YAML document begins here: keep the whole list in one")
		default:
			root = document.Content[0]
		}
	}
}

var (
	yamlPosition  = regexp.MustCompile(`^line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxError rewords the parser's error, which comes only as text.
func syntaxError(err error, data []byte) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	// The name is left out: it may be an unquoted password that begins with a star.
	if match := unknownAnchor.FindStringSubmatch(text); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		return errorAt(1+bytes.Count(before, []byte("\n")), "an alias names no anchor defined above it")
	}
	line := 0
	if match := yamlPosition.FindStringSubmatch(text); match != nil {
		line, _ = strconv.Atoi(match[1])
		text = match[2]
	}
	// The parser notices a slip up to two lines late, and gives no number for the first line.
	lines := bytes.Split(data, []byte("\n"))
	for i := max(line-3, 0); i < min(line+1, len(lines)); i++ {
		for _, slip := range slips {
			if slip.pattern.Match(lines[i]) {
				return errorAt(i+1, "not valid YAML or JSON: %s", slip.advice)
			}
		}
	}
	return errorAt(line, "not valid YAML or JSON: %s", text)
}

// slips are the usual causes of a syntax error, which the parser's own words do not point to.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^\\s*```"), "remove the Markdown code fence"},
	{regexp.MustCompile(`(^|[,{])\s*(//|/\*)`), "a comment begins with #"},
	{regexp.MustCompile(`(^\s*|[:-])\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`^ *\t\s*[-\w]`), "indent with spaces, not tabs"},
}

// readJSON builds the tree that the YAML parser would, which keeps the order of keys and their lines.
func readJSON(data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(data, new(json.RawMessage)), &syntax) {
		return nil, fmt.Errorf("not valid JSON at byte %d", syntax.Offset)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	open := []*yaml.Node{{Kind: yaml.DocumentNode}}
	for line, read := 1, int64(0); len(open) > 1 || read == 0; {
		token, err := decoder.Token()
		if err != nil {
			return nil, fmt.Errorf("not valid JSON at byte %d", read)
		}
		line += bytes.Count(data[read:decoder.InputOffset()], []byte("\n"))
		read = decoder.InputOffset()

		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: line}
		parent := open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, node.Tag, open = yaml.MappingNode, "!!map", append(open, node)
		case json.Delim('['):
			node.Kind, node.Tag, open = yaml.SequenceNode, "!!seq", append(open, node)
		case nil:
			node.Tag = "!!null"
		default:
			node.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, node)
	}
	root := open[0].Content[0]
	return root, checkTree(root)
}
