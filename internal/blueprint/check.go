package blueprint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// MaxChartListBytes is the size of the largest chart list.
const MaxChartListBytes = chartlist.MaxBytes

// The architectures, under Lambda's names.
const (
	arm64 = "arm64"
	x8664 = "x86_64"
)

// The worker's memory, in MB. Lambda shares out processor time by memory.
const (
	oneVCPU       = 1769
	largestLambda = 10240
)

// ZipName is the file name of the functions' zip in a release.
func ZipName(architecture string) string { return "functions-" + architecture + ".zip" }

// Check refuses all bad props that can be known before a deploy. Its error names the prop.
func Check(in Input) (Checked, error) {
	if err := cmp.Or(in.checkNames(), in.checkCluster()); err != nil {
		return Checked{}, err
	}
	entries, warnings, err := in.declared()
	if err != nil {
		return Checked{}, err
	}
	checked := Checked{
		Architecture: cmp.Or(in.Props.Architecture, arm64),
		InVpc:        in.has("Vpc") || in.Cluster.needsVpc(),
		// The cluster's stack cannot name a role of this one, in aws-auth or in a trust policy, without a cycle.
		BorrowRoles: in.Cluster.onlyHasAwsAuth() && in.Cluster.Stack != in.Stack && !in.has("WorkerRole") && !in.has("KubectlRole"),
		Fence:       awsname.Fence(in.project(), in.Env.Region),
	}
	checked.Zip = ZipName(checked.Architecture)
	for _, text := range warnings {
		checked.Warnings = append(checked.Warnings, warning("chartList", text))
	}
	if checked.Properties, err = in.properties(entries); err != nil {
		return Checked{}, err
	}
	return checked, in.checkTheRest(checked)
}

func (in Input) checkCluster() error {
	switch c := in.Cluster; {
	case in.has("Cluster") && in.has("CfnCluster"):
		return in.errorf("properties Cluster and CfnCluster: give only one of them")
	case c.Path == "":
		return in.errorf("property Cluster: is required")
	case c.Name.Value == "":
		return in.errorf("property Cluster: %s is not a cluster of aws-eks or aws-eks-v2, or a %s", c.Path, "CfnCluster")
	}
	if theirs, ours, differs := elsewhere(in.Cluster.Account, in.Cluster.Region, in.Env); differs {
		return in.errorf("property Cluster: it is in %s, but this stack is in %s", theirs, ours)
	}
	return nil
}

// elsewhere gives an account or a region, and that of env, if they are known to differ.
func elsewhere(account, region string, env Env) (theirs, ours string, differs bool) {
	for _, pair := range [][2]string{{account, env.Account}, {region, env.Region}} {
		if pair[0] != pair[1] && !isToken(pair[0]) && !isToken(pair[1]) {
			return pair[0], pair[1], true
		}
	}
	return "", "", false
}

// checkTheRest checks the props that are no properties of the teardown's resource.
func (in Input) checkTheRest(checked Checked) error {
	switch size := cmp.Or(in.Props.WorkerMemorySize, oneVCPU); {
	case checked.Architecture != arm64 && checked.Architecture != x8664:
		return in.errorf("property Architecture: %q is not %s or %s", checked.Architecture, arm64, x8664)
	case size < oneVCPU || size > largestLambda:
		return in.errorf("property WorkerMemorySize: %d is not from %d to %d MB", size, oneVCPU, largestLambda)
	case !checked.InVpc && (in.has("VpcSubnets") || in.has("SecurityGroups")):
		return in.errorf("property Vpc: is required with VpcSubnets or SecurityGroups")
	}
	if mode := in.Props.Sweep; mode != "" && !isToken(mode) {
		if _, err := settings.ParseSweep(mode); err != nil {
			return in.errorf("property Sweep: %w", err)
		}
	}
	if mode := in.Props.Sweep; in.Props.Ephemeral && mode != "" && !is(mode, settings.SweepDelete) {
		return in.errorf(`property Ephemeral: it implies Sweep "delete", but that is set to %q`, mode)
	}
	return nil
}

// project is by default the stack's name, behind a prefix if SSM reserves how that begins. A nested stack's name is
// not known yet, but begins with that of its top-level stack.
func (in Input) project() string {
	if in.Props.ProjectName == "" && awsname.IsReserved(in.Env.RootName) {
		return "stack-" + in.Env.Name
	}
	return cmp.Or(in.Props.ProjectName, in.Env.Name)
}

// properties gives those of the teardown's resource that follow from the props alone.
func (in Input) properties(entries []chartlist.Entry) (object, error) {
	props := in.Props
	p := object{}
	for name, value := range map[string]string{
		"ClusterName": in.Cluster.Name.Value, "Region": in.Env.Region, "ProjectName": in.project(),
		"Scope": props.Scope, "Strays": props.Strays, "Data": props.Data, "Leftovers": props.Leftovers, "OnRemoval": props.OnRemoval,
		"Drain": cmp.Or(props.Drain, string(settings.DrainObserved)), "EndpointGroupArn": props.EndpointGroupArn, "RegistryRegion": props.RegistryRegion,
	} {
		if value != "" {
			p[name] = value
		}
	}
	for name, items := range map[string][]string{
		"Exclude": props.Exclude, "Quiesce": props.Quiesce, "DeleteKinds": props.DeleteKinds, "KeepKinds": props.KeepKinds,
	} {
		if len(items) > 0 {
			p[name] = expand(items)
		}
	}
	for name, d := range map[string]time.Duration{"Timeout": props.Timeout, "ReleaseTimeout": props.ReleaseTimeout} {
		if d != 0 {
			p[name] = settings.Duration(d).String()
		}
	}
	if d := props.InFlight; d != 0 {
		if d < 0 || d%time.Second != 0 || d > settings.MaxStackTimeout {
			return nil, in.errorf("property InFlight: %s is not a whole number of seconds up to %s", d, settings.Duration(settings.MaxStackTimeout))
		}
		p["InFlightSeconds"] = strconv.Itoa(int(d.Seconds()))
	}
	if props.Ephemeral {
		p["Ephemeral"] = "true"
	}
	if len(entries) > 0 {
		p["Releases"] = encode(entries)
	}
	_, err := decodeKnown(p)
	return p, in.respelled(err)
}

// decodeKnown runs the decoder that a Delete will run, on everything but the tokens.
func decodeKnown(p object) (properties.Request, error) {
	known := object{"ClusterName": "cluster", "Region": "us-east-1"}
	for name, value := range p {
		switch value := value.(type) {
		case []any:
			known[name] = slices.DeleteFunc(slices.Clone(value), func(item any) bool { return isToken(fmt.Sprint(item)) })
		case string:
			if name == "ProjectName" || !isToken(value) {
				known[name] = standIn(value)
			}
		}
	}
	return properties.Decode(json.RawMessage(encode(known)), "")
}

// standIn replaces each token by a harmless word, so that the text around it can still be checked.
func standIn(s string) string { return cdkToken.ReplaceAllString(s, "t${1}") }

func (in Input) declared() (entries []chartlist.Entry, warnings []string, err error) {
	switch props := in.Props; {
	case props.ChartList != "" && len(props.Releases) > 0:
		return nil, nil, in.errorf("properties Releases and ChartList: give only one of them")
	case props.ChartListError != "":
		return nil, nil, in.errorf("property ChartList: %s", props.ChartListError)
	case props.ChartList != "":
		if entries, warnings, err = chartlist.Parse(props.ChartList, props.ChartListContent); err != nil {
			return nil, nil, in.errorf("property ChartList: %w", err)
		}
		return entries, warnings, nil
	}
	for _, r := range in.Props.Releases {
		entries = append(entries, chartlist.Entry{Name: r.Name, Namespace: r.Namespace, Needs: r.Needs, Timeout: settings.Duration(r.Timeout)})
	}
	if err := checkReleases(entries); err != nil {
		return nil, nil, in.errorf("property Releases: %w", err)
	}
	return entries, nil, nil
}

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

// checkInstallers checks the prop InstallStateMachine, which can also be set after the construct is made.
func (in Input) checkInstallers() error {
	if len(in.Installers) == 0 {
		return nil
	}
	if err := in.checkInstaller(in.Installers[len(in.Installers)-1]); err != nil {
		return in.errorf("property InstallStateMachine: %w", err)
	}
	return nil
}

func (in Input) checkInstaller(machine Installer) error {
	switch {
	case machine.Arn == "":
		return errors.New("is required")
	case len(in.Installers) > 1:
		return errors.New("is already set")
	case machine.Express:
		return errors.New("must be of type Standard: executions of an Express workflow can be neither listed nor stopped")
	}
	if _, err := awsname.ParseStateMachine(machine.Arn); err != nil && !isToken(machine.Arn) {
		return err
	}
	request, err := decodeKnown(in.Properties)
	if err != nil || isToken(in.Props.Drain) {
		return err
	}
	return in.respelled(properties.CheckDrainFits(request.Input.Settings))
}

// checkNetwork checks where the worker would run.
func (in Input) checkNetwork() error {
	switch n := in.Network; {
	case n == nil && in.Stage == Constructing && in.Cluster.needsVpc():
		return in.errorf("property Vpc: is required, since the cluster's endpoint is private or restricted and this app creates none of its private subnets")
	case n == nil:
		return nil
	case n.HasPublic:
		return in.errorf("property VpcSubnets: a function in a public subnet has no route to the EKS API. Select private subnets")
	case len(n.SecurityGroupIDs) == 0 && n.ClusterGroupID == "":
		return in.errorf("property SecurityGroups: is required with Vpc, unless the cluster was imported with its ClusterSecurityGroupId")
	}
	return nil
}
