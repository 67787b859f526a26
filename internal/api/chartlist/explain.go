package chartlist

import (
	"bytes"
	"errors"
	"regexp"
)

var (
	helmfileKey   = regexp.MustCompile(`(?m)^(releases|helmfiles):[ \t]*(#.*)?\r?$`)
	helmfileName  = regexp.MustCompile(`(^|[/\\])helmfile\.[^/\\]*$`)
	chartsKey     = regexp.MustCompile(`(?m)^charts:`)
	helmListTable = regexp.MustCompile(`^NAME\s+NAMESPACE\s+REVISION`)

	errHelmfile = errors.New("this is a helmfile, whose templates and environments only helmfile can resolve. " +
		"Write a chart list, with a line such as `shop: {namespace: shop, needs: [cert-manager]}` for each release under `charts:`. " +
		"Or name the releases as arguments, since their order is also inferred from the cluster")
)

// slips are the usual causes of a syntax error, which the library's own words do not point to.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^\\s*```"), "remove the Markdown code fence"},
	{regexp.MustCompile(`(^|[,{])\s*(//|/\*)`), "a comment begins with #"},
	{regexp.MustCompile(`(^\s*|[:-])\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`^ *\t\s*[-\w]`), "indent with spaces, not tabs"},
}

// explain names the cause of a file's error, if that is a usual one. It goes by the text, since a helmfile is often
// a template or several documents, and so fails before its keys are known.
func explain(filename string, text []byte, err error) error {
	if helmListTable.Match(text) {
		return errorAt(1, "this is the table that `helm list` prints: add `-o json`")
	}
	if !chartsKey.Match(text) {
		if at := helmfileKey.FindIndex(text); at != nil {
			return &lineError{line: lineAfter(text[:at[0]]), err: errHelmfile}
		}
		if helmfileName.MatchString(filename) {
			return errHelmfile
		}
	}
	fault, ok := errors.AsType[*lineError](err)
	if !ok || !errors.Is(err, errSyntax) && !errors.Is(err, errNoCharts) {
		return err
	}
	// The library notices a slip up to two lines late.
	lines := bytes.Split(text, []byte("\n"))
	for i := max(fault.line-3, 0); i < min(fault.line+1, len(lines)); i++ {
		for _, slip := range slips {
			if slip.pattern.Match(lines[i]) {
				return errorAt(i+1, "%w: %s", errSyntax, slip.advice)
			}
		}
	}
	return err
}
