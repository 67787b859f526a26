package infra

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

// tokenPattern matches how CDK encodes a token in a string, or as the one item of a list.
var tokenPattern = regexp.MustCompile(`[$#]\{Token\[[^\]]*?(\d+)\]\}`)

func isToken(s string) bool { return tokenPattern.MatchString(s) }

// properties is what both custom resources receive. A value is a string or a list of strings.
type properties map[string]any

// resolveProperties turns props into properties, and checks all that can be known before a deploy.
func resolveProperties(stack awscdk.Stack, props *HelmTeardownProps) (p properties, warnings []string, err error) {
	entries, warnings, err := declared(props)
	if err != nil {
		return nil, nil, err
	}
	p = properties{
		"ClusterName": *props.Cluster.ClusterName(),
		"Region":      *stack.Region(),
		"ProjectName": cmp.Or(props.ProjectName, defaultProject(stack)),
		"Drain":       string(cmp.Or(props.Drain, DrainObserved)),
	}
	for name, value := range map[string]string{
		"Scope": string(props.Scope), "Strays": string(props.Strays), "Data": string(props.Data),
		"Leftovers": string(props.Leftovers), "OnRemoval": string(props.OnRemoval),
		"EndpointGroupArn": props.EndpointGroupArn, "RegistryRegion": props.RegistryRegion,
	} {
		if value != "" {
			p[name] = value
		}
	}
	for name, items := range map[string][]string{
		"Exclude": props.Exclude, "Quiesce": props.Quiesce, "DeleteKinds": props.DeleteKinds, "KeepKinds": props.KeepKinds,
	} {
		if len(items) > 0 {
			p[name] = slices.Clone(items)
		}
	}
	for name, d := range map[string]time.Duration{"Timeout": props.Timeout, "ReleaseTimeout": props.ReleaseTimeout} {
		if d != 0 {
			p[name] = settings.Duration(d).String()
		}
	}
	if d := props.InFlight; d != 0 {
		if d < 0 || d%time.Second != 0 || d > settings.MaxStackTimeout {
			return nil, nil, fmt.Errorf("property InFlight: %s is not a whole number of seconds up to %s", d, settings.Duration(settings.MaxStackTimeout))
		}
		p["InFlightSeconds"] = strconv.Itoa(int(d.Seconds()))
	}
	if len(entries) > 0 {
		encoded, err := json.Marshal(entries)
		if err != nil {
			return nil, nil, err
		}
		p["Releases"] = string(encoded)
	}
	_, err = p.decode()
	return p, warnings, err
}

// defaultProject is the stack's name, behind a prefix if SSM reserves how that begins. A nested stack's name is
// not known yet, but begins with that of its top-level stack.
func defaultProject(stack awscdk.Stack) string {
	if awsname.IsReserved(*topLevel(stack).StackName()) {
		return "stack-" + *stack.StackName()
	}
	return *stack.StackName()
}

func declared(props *HelmTeardownProps) (entries []chartlist.Entry, warnings []string, err error) {
	switch {
	case props.ChartList != "" && len(props.Releases) > 0:
		return nil, nil, errors.New("properties Releases and ChartList: give only one of them")
	case props.ChartList != "":
		if entries, warnings, err = chartlist.ReadFile(props.ChartList); err != nil {
			return nil, nil, fmt.Errorf("property ChartList: %w", err)
		}
		return entries, warnings, nil
	}
	for _, r := range props.Releases {
		entries = append(entries, chartlist.Entry{Name: r.Name, Namespace: r.Namespace, Needs: r.Needs, Timeout: settings.Duration(r.Timeout)})
	}
	if err := checkReleases(entries); err != nil {
		return nil, nil, fmt.Errorf("property Releases: %w", err)
	}
	return entries, nil, nil
}

// decode runs the decoder that a Delete will run, on everything but the tokens.
func (p properties) decode() (wiring.Request, error) {
	known := map[string]any{"ClusterName": "cluster", "Region": "us-east-1", "ProjectName": "project"}
	for name, value := range p {
		switch value := value.(type) {
		case []string:
			known[name] = slices.DeleteFunc(slices.Clone(value), isToken)
		case string:
			switch {
			case !isToken(value):
				known[name] = value
			case name == "ProjectName":
				known[name] = standIn(value)
			}
		}
	}
	encoded, err := json.Marshal(known)
	if err != nil {
		return wiring.Request{}, err
	}
	return provider.Decode(provider.Event{ResourceProperties: encoded})
}

// standIn replaces each token by a harmless word, so that the text around it can still be checked.
func standIn(s string) string { return tokenPattern.ReplaceAllString(s, "t${1}") }

// checkReleases leaves out the needs if a token could be what one of them names.
func checkReleases(entries []chartlist.Entry) error {
	unknownName := slices.ContainsFunc(entries, func(e chartlist.Entry) bool { return isToken(string(e.ID())) })
	known := slices.Clone(entries)
	for i, e := range entries {
		known[i].Name, known[i].Namespace = standIn(e.Name), standIn(e.Namespace)
		known[i].Needs = slices.DeleteFunc(slices.Clone(e.Needs), func(need string) bool { return unknownName || isToken(need) })
	}
	return chartlist.Validate(known)
}

// text is a string property, or "" if it is absent.
func (p properties) text(name string) string {
	value, _ := p[name].(string)
	return value
}
