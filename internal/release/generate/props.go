// Package generate writes the props of the TypeScript package from those of the Go construct, comments included.
// No product code imports it.
package generate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/lists"
)

// File is the generated file, from the module's root.
const File = "infra/jsii/src/generated/props.ts"

const header = "// Generated from the Go construct by `make generate`. Do not edit.\n"

// Write rewrites File. module is the root of this module's source.
func Write(module string) error {
	content, err := Props(module)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(module, File), []byte(content), 0o644)
}

// typeNames is TypeScript's name for each Go type that is not one of a CDK module or of package infra.
var typeNames = map[string]string{
	"string": "string", "bool": "boolean", "int": "number", "time.Duration": "cdk.Duration", "Cluster": "cdk.IResource | aws_eks.CfnCluster",
}

// ownComments replaces the Go comment of the fields that differ in TypeScript. An empty one leaves the field out.
var ownComments = map[string]string{
	"Cluster":    "The cluster that holds the releases: one of aws-eks or aws-eks-v2, created or imported, or a CfnCluster. It must be in the stack's account and region.",
	"CfnCluster": "",
	"LambdaZips": "A folder with the functions' zip that `make dist` writes, from this same version. Default: the functions inside this package.",
	"Name":       "The release's name.",
}

var requiredFields = []string{"Cluster", "Name"}

// enum is a string type of package infra, with its constants.
type enum struct {
	name    string
	members []member
}

// member is a constant such as ScopeAll, whose value is the rest of its name in lower case.
type member struct{ goName, value, comment string }

func readEnums(p *doc.Package) (enums []enum) {
	for _, t := range p.Types {
		e := enum{name: t.Name}
		for _, group := range p.Consts {
			for _, spec := range group.Decl.Specs {
				value := spec.(*ast.ValueSpec)
				if name := value.Names[0].Name; strings.HasPrefix(types.ExprString(value.Values[0]), t.Name+"(settings.") {
					e.members = append(e.members, member{name, strings.ToLower(strings.TrimPrefix(name, t.Name)), value.Doc.Text()})
				}
			}
		}
		if e.members != nil {
			enums = append(enums, e)
		}
	}
	return enums
}

// propsWriter translates the Go API's structs and enums, comments included.
type propsWriter struct {
	strings.Builder
	// names has TypeScript's spelling of each Go name that a comment may hold.
	names   map[string]string
	modules []string
}

// Props gives what File should hold.
func Props(module string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, filepath.Join(module, "infra", "props.go"), nil, parser.ParseComments)
	if err != nil {
		return "", err
	}
	p, err := doc.NewFromFiles(files, []*ast.File{file}, "infra", doc.PreserveAST)
	if err != nil {
		return "", err
	}
	enums := readEnums(p)
	w := &propsWriter{names: map[string]string{"SetInstallStateMachine": "`addInstallStateMachine`"}}
	structs := slices.DeleteFunc(slices.Clone(p.Types), func(t *doc.Type) bool {
		return t.Name != "HelmTeardownProps" && t.Name != "Release"
	})
	for _, t := range structs {
		for _, field := range fieldsOf(t) {
			w.names[field.Names[0].Name] = "`" + lowerFirst(field.Names[0].Name) + "`"
		}
	}
	delete(w.names, "CfnCluster") // which here names only CDK's class
	for _, e := range enums {
		for _, m := range e.members {
			w.names[m.goName] = "`" + e.name + "." + strings.ToUpper(m.value) + "`"
		}
	}
	for _, t := range structs {
		w.writeStruct(t)
	}
	for _, e := range enums {
		fmt.Fprintf(w, "\n/** The values of the prop `%s`. */\nexport enum %s {\n", lowerFirst(e.name), e.name)
		for _, m := range e.members {
			w.writeComment(m.comment)
			fmt.Fprintf(w, "  %s = '%s',\n", strings.ToUpper(m.value), m.value)
		}
		w.WriteString("}\n")
	}
	imports := "import type * as cdk from 'aws-cdk-lib';\n"
	for _, module := range lists.Union(append(w.modules, "eks")) {
		imports += fmt.Sprintf("import type * as aws_%s from 'aws-cdk-lib/aws-%[1]s';\n", module)
	}
	return header + imports + w.String(), nil
}

func fieldsOf(t *doc.Type) []*ast.Field {
	return t.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType).Fields.List
}

func (w *propsWriter) writeStruct(t *doc.Type) {
	summary, _, _ := strings.Cut(t.Doc, ".")
	fmt.Fprintf(w, "\n/** %s. */\nexport interface %s {\n", summary, t.Name)
	for _, field := range fieldsOf(t) {
		name := field.Names[0].Name
		comment, isOwn := ownComments[name]
		if isOwn && comment == "" {
			continue
		}
		optional := "?"
		if slices.Contains(requiredFields, name) {
			optional = ""
		}
		w.writeComment(cmp.Or(comment, field.Doc.Text()))
		fmt.Fprintf(w, "  readonly %s%s: %s;\n", lowerFirst(name), optional, w.typeOf(field.Type))
	}
	w.WriteString("}\n")
}

var (
	goName        = regexp.MustCompile(`\b[A-Z][A-Za-z]+\b`)
	defaultMarker = regexp.MustCompile(`\bDefault(?:, (.*?))?: (.*)`)
)

// writeComment makes a @default tag of what follows "Default:", which is where CDK's users look for it.
func (w *propsWriter) writeComment(comment string) {
	comment = goName.ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(word string) string {
		return cmp.Or(w.names[word], word)
	})
	fmt.Fprintf(w, "  /**\n   * %s\n", strings.TrimSpace(defaultMarker.ReplaceAllString(comment, "")))
	if match := defaultMarker.FindStringSubmatch(comment); match != nil && match[1] == "" {
		fmt.Fprintf(w, "   *\n   * @default - %s\n", match[2])
	} else if match != nil {
		fmt.Fprintf(w, "   *\n   * @default - (%s) %s\n", match[1], match[2])
	}
	w.WriteString("   */\n")
}

func (w *propsWriter) typeOf(expr ast.Expr) string {
	if name := typeNames[types.ExprString(expr)]; name != "" {
		return name
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return w.typeOf(expr.X)
	case *ast.ArrayType:
		return w.typeOf(expr.Elt) + "[]"
	case *ast.SelectorExpr:
		module := strings.TrimPrefix(types.ExprString(expr.X), "aws")
		w.modules = append(w.modules, module)
		return "aws_" + module + "." + expr.Sel.Name
	}
	return types.ExprString(expr)
}

func lowerFirst(name string) string { return strings.ToLower(name[:1]) + name[1:] }
