package chartlist

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlPosition  = regexp.MustCompile(`^line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxError rewords the parser's error, which comes only as text and not always with a line.
func syntaxError(err error, data []byte) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	// The name is left out: it may be an unquoted password that begins with a star.
	if match := unknownAnchor.FindStringSubmatch(text); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		return errorAt(lineAfter(before), "an alias names no anchor defined above it")
	}
	if before, _, found := bytes.Cut(data, []byte{0}); found {
		return errorAt(lineAfter(before), "this is not UTF-8 text: save the file as UTF-8")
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
