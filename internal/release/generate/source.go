package generate

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// source reads the declarations of this module's packages, exported or not.
type source struct {
	module   string
	files    *token.FileSet
	packages map[string]*doc.Package
}

func newSource(module string) *source {
	return &source{module: module, files: token.NewFileSet(), packages: map[string]*doc.Package{}}
}

func (s *source) load(dir string) (*doc.Package, error) {
	if p := s.packages[dir]; p != nil {
		return p, nil
	}
	names, err := filepath.Glob(filepath.Join(s.module, dir, "*.go"))
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(s.files, name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	s.packages[dir], err = doc.NewFromFiles(s.files, files, dir, doc.AllDecls|doc.PreserveAST)
	return s.packages[dir], err
}

// valuesOf lists a package's constants and variables.
func valuesOf(p *doc.Package) (specs []*ast.ValueSpec) {
	groups := slices.Concat(p.Consts, p.Vars)
	for _, t := range p.Types {
		groups = slices.Concat(groups, t.Consts, t.Vars)
	}
	for _, group := range groups {
		for _, spec := range group.Decl.Specs {
			specs = append(specs, spec.(*ast.ValueSpec))
		}
	}
	return specs
}

// value is the expression that a package gives a constant or a variable.
func (s *source) value(dir, name string) (ast.Expr, error) {
	p, err := s.load(dir)
	if err != nil {
		return nil, err
	}
	for _, spec := range valuesOf(p) {
		if spec.Names[0].Name == name && len(spec.Values) == 1 {
			return spec.Values[0], nil
		}
	}
	return nil, fmt.Errorf("%s no longer declares %s, which the TypeScript construct uses", dir, name)
}
