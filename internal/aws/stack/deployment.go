package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// functionID matches the logical ids of a teardown's functions, which are part of the construct's API.
var functionID = regexp.MustCompile(`(OnEvent|IsComplete|Drain|Cloud|Worker)Function[0-9A-F]{8}$`)

// Deployment is how a teardown is deployed. A resource's properties cannot be read back, so it is worked out from the
// stack's template, parameters and resources.
type Deployment struct {
	// LogicalID is the resource's.
	LogicalID string
	// Properties holds the resource's properties. It may hold chart values: never print it.
	Properties map[string]any
	// Unknown holds, for each of the other properties, what in it only CloudFormation can evaluate.
	Unknown map[string]error
	// Functions has the functions' names, by "worker", "cloud", "drain", "onevent" and "iscomplete".
	// LogGroups has theirs by the same keys, and also "workflow" and "reports".
	Functions, LogGroups map[string]string
}

// Deployment reads how a teardown that still exists is set up. As a delete does, it takes the defaults for
// a cluster that stays unless the stack is sure to delete the cluster.
func (c *Client) Deployment(ctx context.Context, t Teardown) (Deployment, error) {
	stack, err := deployed.Read(ctx, c.stacks, t.StackID)
	if err != nil {
		return Deployment{}, err
	}
	return template{stack.Template}.deployment(t, func() (deployed.Fate, error) { return stack.FateOfCluster(ctx, t.Cluster) })
}

type template struct{ *deployed.Template }

// deployment finds the teardown resource whose provider starts the teardown's state machine.
func (t template) deployment(teardown Teardown, fateOfCluster func() (deployed.Fate, error)) (Deployment, error) {
	for _, id := range slices.Sorted(maps.Keys(t.Resources)) {
		if t.Resources[id].Type != properties.TeardownType {
			continue
		}
		// The service token is the Provider framework's function, which calls onevent and iscomplete.
		values := t.Resources[id].Properties
		handlers := t.referredTo(deployed.References(values["ServiceToken"]), "Environment")
		machines := t.referredTo(handlers, "Environment")
		i := slices.IndexFunc(machines, func(machine string) bool { return t.Values[machine] == teardown.StateMachine })
		if i < 0 {
			continue
		}
		if staying := maps.Clone(values); properties.LetClusterStay(staying) {
			if fate, err := fateOfCluster(); err != nil {
				return Deployment{}, err
			} else if fate != deployed.Goes {
				values = staying
			}
		}
		d := t.parts(machines[i], handlers)
		d.LogicalID, d.LogGroups["reports"] = id, teardown.ReportGroup
		d.resolve(values, teardown, t)
		return d, nil
	}
	return Deployment{}, errors.New("the stack's template has no " + properties.TeardownType + " that starts this teardown's state machine")
}

// referredTo lists what some properties of some resources refer to.
func (t template) referredTo(ids []string, names ...string) (others []string) {
	for _, id := range ids {
		for _, property := range names {
			others = append(others, deployed.References(t.Resources[id].Properties[property])...)
		}
	}
	return others
}

func (t template) parts(machine string, handlers []string) Deployment {
	d := Deployment{Functions: map[string]string{}, LogGroups: map[string]string{}}
	noteLogs := func(name, id, property string) {
		for _, group := range t.referredTo([]string{id}, property) {
			if physical, ok := t.Values[group].(string); ok {
				d.LogGroups[name] = physical
			}
		}
	}
	noteLogs("workflow", machine, "LoggingConfiguration")
	for _, id := range append(t.referredTo([]string{machine}, "DefinitionString", "DefinitionSubstitutions"), handlers...) {
		match := functionID.FindStringSubmatch(id)
		if match == nil {
			continue
		}
		name := strings.ToLower(match[1])
		d.Functions[name], _ = t.Values[id].(string)
		noteLogs(name, id, "LoggingConfig")
	}
	return d
}

func (d *Deployment) resolve(values map[string]any, t Teardown, known template) {
	d.Properties, d.Unknown = map[string]any{"ClusterName": t.Cluster, "Region": t.Region, "ProjectName": t.Project}, map[string]error{}
	for name, value := range values {
		if d.Properties[name] != nil {
			continue
		}
		if resolved, err := known.Resolve(value); err != nil {
			d.Unknown[name] = err
		} else if resolved != nil {
			d.Properties[name] = resolved
		}
	}
}

// Require fails if any of those properties is unknown.
func (d Deployment) Require(names ...string) error {
	var errs []error
	for _, name := range names {
		if why := d.Unknown[name]; why != nil {
			errs = append(errs, fmt.Errorf("property %s uses %w, which only CloudFormation can evaluate", name, why))
		}
	}
	return errors.Join(errs...)
}

// Settings gives the deployed settings, with their defaults and without the overrides.
func (d Deployment) Settings() (settings.Settings, error) {
	var s settings.Settings
	errs := []error{d.Require(settings.Names()...)}
	for _, name := range settings.Names() {
		if text := settingText(d.Properties[name]); strings.TrimSpace(text) != "" {
			errs = append(errs, s.Set(name, text))
		}
	}
	return s.WithDefaults(), errors.Join(errs...)
}

// settingText is a value from JSON in the form that settings.Set reads.
func settingText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		texts := make([]string, len(value))
		for i, item := range value {
			texts[i] = settingText(item)
		}
		return strings.Join(texts, ",")
	}
	return fmt.Sprint(value)
}
