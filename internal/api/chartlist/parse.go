package chartlist

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// ReadFile parses the chart list at path.
func ReadFile(path string) (entries []Entry, warnings []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read parses a chart list from a stream. It reads no more than the size limit, so the stream may be endless.
func Read(filename string, stream io.Reader) (entries []Entry, warnings []string, err error) {
	data, err := io.ReadAll(io.LimitReader(stream, MaxBytes+1))
	if err != nil {
		return nil, nil, err
	}
	return Parse(filename, data)
}

// Parse reads and validates a chart list in YAML or JSON, or the output of `helm list`. Errors and warnings begin with
// "filename:line: ", or with "filename: " when no one line is at fault. They never quote chart values.
func Parse(filename string, data []byte) (entries []Entry, warnings []string, err error) {
	p := parser{filename: filename}
	if entries, err = p.parse(data); err != nil {
		var at *lineError
		if errors.As(err, &at) && at.line > 0 {
			return nil, nil, fmt.Errorf("%s:%d: %w", filename, at.line, err)
		}
		return nil, nil, fmt.Errorf("%s: %w", filename, err)
	}
	return entries, p.warnings, nil
}

const maxWarnings = 50

var errNoCharts = errors.New(`there is no "charts" key at the top level`)

type parser struct {
	filename string
	warnings []string
	// expanded counts towards maxExpanded.
	expanded int
}

func (p *parser) warn(line int, format string, args ...any) {
	switch {
	case len(p.warnings) < maxWarnings:
		p.warnings = append(p.warnings, fmt.Sprintf("%s:%d: %s", p.filename, line, fmt.Sprintf(format, args...)))
	case len(p.warnings) == maxWarnings:
		p.warnings = append(p.warnings, p.filename+": further warnings are not shown")
	}
}

func (p *parser) parse(data []byte) ([]Entry, error) {
	text, err := toText(data)
	if err != nil {
		return nil, err
	}
	entries, err := p.entries(text)
	if err != nil {
		return nil, explain(p.filename, text, err)
	}
	return entries, nil
}

func (p *parser) entries(text []byte) ([]Entry, error) {
	root, err := readDocument(text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New(`the file is empty: it needs a "charts" key`)
	}
	if root.Kind == yaml.SequenceNode {
		return p.helmList(root)
	}
	charts, err := p.charts(root)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(charts))
	keys := make([][]field, len(charts))
	for i, chart := range charts {
		entries[i].Name = chart.key
		if keys[i], err = p.entryFields(chart); err != nil {
			return nil, err
		}
		unknown, err := entries[i].apply(keys[i])
		if err != nil {
			return nil, err
		}
		for _, f := range unknown {
			p.warn(f.line, "%s: unknown key %.80q is ignored", chart.key, f.key)
		}
	}
	var fault *entryError
	if err = Validate(entries); errors.As(err, &fault) {
		return nil, &lineError{line: faultLine(fault, charts[fault.index], keys[fault.index]), err: err}
	}
	return entries, err
}

// charts lists the keys under the file's "charts".
func (p *parser) charts(root *yaml.Node) ([]field, error) {
	top, err := p.fields(root, `the file, with "charts" as a key,`)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(top, func(f field) bool { return f.key == "charts" })
	for _, f := range top {
		// A key that defines an anchor, or is hidden in the manner of Compose or GitLab, is there to be merged.
		if f.key == "charts" || f.value.Anchor != "" || strings.HasPrefix(f.key, "x-") || strings.HasPrefix(f.key, ".") {
			continue
		}
		if _, ok := misspelling(f.key, []string{"charts"}); ok {
			return nil, errorAt(f.line, `unknown key %.80q: did you mean "charts"?`, f.key)
		}
		p.warn(f.line, "unknown key %.80q is ignored", f.key)
	}
	if i < 0 {
		return nil, &lineError{line: root.Line, err: errNoCharts}
	}
	charts, err := p.fields(top[i].value, `"charts", keyed by release name,`)
	switch {
	case err != nil:
		return nil, err
	case len(charts) > MaxReleases:
		return nil, &lineError{line: charts[MaxReleases].line, err: errTooMany}
	case len(charts) == 0:
		p.warn(top[i].line, `"charts" lists no release`)
	}
	return charts, nil
}

// entryFields checks a chart's name and lists its keys.
func (p *parser) entryFields(chart field) ([]field, error) {
	if err := ident.CheckReleaseName(chart.key); err != nil {
		return nil, &lineError{line: chart.line, err: err}
	}
	return p.fields(chart.value, "entry "+chart.key)
}

// faultLine is the line of the need at fault, or else of its entry.
func faultLine(fault *entryError, chart field, keys []field) int {
	i := slices.IndexFunc(keys, func(f field) bool { return f.key == "needs" })
	if fault.need < 0 || i < 0 {
		return chart.line
	}
	return items(keys[i].value)[fault.need].Line
}
