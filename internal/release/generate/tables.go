package generate

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// shared lists the constants, patterns and lists that the TypeScript construct takes from each package, under the same names.
var shared = []struct{ dir, names string }{
	{"infra", "FenceError teardownType preflightType oneVCPU largestLambda awsAuthID placeholderID conditionalDependencies"},
	{"infra", "customClusterKind chartKind patchKind endpointGroupKind subnetKind clusterKinds loadBalancerHolderKinds eksObjectNames"},
	{"infra", "inClusterKinds networkKinds unorderedKinds"},
	{"infra", "vpcKind roleKind instanceProfileKind sweptKinds nodeTrust"},
	{"infra", "manifestKind eksStorageClass loadBalancerObject apiGroup builtInGroup"},
	{"internal/aws/awsx", "regionPattern clusterPattern machinePattern endpointGroupPattern"},
	{"internal/aws/fence", "projectPattern maxProjectLength maxProjectLevels"},
	{"internal/api/chartlist", "MaxBytes MaxReleases maxWarnings helmListMax helmListTable entryKeys installKeys synonyms"},
	{"internal/api/ident", "maxReleaseName coreKinds"},
	{"internal/api/settings", "DefaultInFlightSeconds kindName builtInGroups"},
	{"internal/workflow", "MaxInputBytes reserveShare"},
}

func renderTables(s *source) (string, error) {
	var out strings.Builder
	for _, group := range shared {
		fmt.Fprintf(&out, "\n// From %s.\n", group.dir)
		for name := range strings.FieldsSeq(group.names) {
			expr, err := s.value(group.dir, name)
			if err != nil {
				return "", err
			}
			value, err := s.translate(group.dir, expr)
			if err != nil {
				return "", fmt.Errorf("%s in %s: %w", name, group.dir, err)
			}
			if strings.HasPrefix(value, "{") {
				name += ": Record<string, string>"
			}
			fmt.Fprintf(&out, "export const %s = %s;\n", name, value)
		}
	}
	fmt.Fprintf(&out, "\nexport const maxTimeoutSeconds = %v;\n", settings.MaxStackTimeout.Seconds())
	fmt.Fprintf(&out, "export const maxReserveSeconds = %v;\n", workflow.Reserve(settings.Duration(settings.MaxStackTimeout)).Seconds())
	all, plain := propNames()
	fmt.Fprintf(&out, "\nexport const allProps = %s;\n", literal(all))
	fmt.Fprintf(&out, "\n/** The props that are text or lists of text. */\nexport const plainProps = %s;\n", literal(plain))

	enums, err := readEnums(s)
	if err != nil {
		return "", err
	}
	choices := map[string][]string{}
	for _, e := range enums {
		for _, m := range e.members {
			choices[e.name] = append(choices[e.name], m.value)
		}
	}
	fmt.Fprintf(&out, "\nexport const choices: Record<string, string[]> = %s;\n", literal(choices))
	out.WriteString("\n/** What can change the resources. */\nexport type Feature =")
	for _, f := range features {
		if f.setUp != nil {
			fmt.Fprintf(&out, "\n  | %q", f.name)
		}
	}
	return out.String() + ";\n", nil
}

func propNames() (all, plain []string) {
	for field := range reflect.TypeFor[infra.HelmTeardownProps]().Fields() {
		if comment, isOwn := ownComments[field.Name]; !isOwn || comment != "" {
			all = append(all, field.Name)
		}
		isText := field.Type.Kind() == reflect.String && !strings.Contains(field.Type.PkgPath(), "aws-cdk-go")
		if isText || field.Type == reflect.TypeFor[[]string]() {
			plain = append(plain, field.Name)
		}
	}
	return all, plain
}

// translate writes a Go expression in TypeScript. It knows constants, regexp.MustCompile, and lists and maps of these.
func (s *source) translate(dir string, expr ast.Expr) (string, error) {
	switch expr := expr.(type) {
	case *ast.Ident:
		value, err := s.value(dir, expr.Name)
		if err != nil {
			return "", err
		}
		return s.translate(dir, value)
	case *ast.CallExpr:
		if types.ExprString(expr.Fun) == "regexp.MustCompile" {
			pattern, err := s.translate(dir, expr.Args[0])
			return "new RegExp(" + pattern + ")", err
		}
	case *ast.KeyValueExpr:
		return s.translateAll(dir, "", ": ", "", expr.Key, expr.Value)
	case *ast.CompositeLit:
		if _, isMap := expr.Type.(*ast.MapType); isMap {
			return s.translateAll(dir, "{ ", ", ", " }", expr.Elts...)
		}
		return s.translateAll(dir, "[", ", ", "]", expr.Elts...)
	}
	constant, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(expr))
	if err != nil {
		return "", err
	}
	if text, err := strconv.Unquote(constant.Value.ExactString()); err == nil {
		return literal(text), nil
	}
	return constant.Value.ExactString(), nil
}

func (s *source) translateAll(dir, open, separator, end string, exprs ...ast.Expr) (_ string, err error) {
	items := make([]string, len(exprs))
	for i, expr := range exprs {
		if items[i], err = s.translate(dir, expr); err != nil {
			return "", err
		}
	}
	return open + strings.Join(items, separator) + end, nil
}

// literal writes text, or lists and maps of text, which cannot fail.
func literal(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
