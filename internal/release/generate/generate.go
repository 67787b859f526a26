// Package generate writes the parts of the TypeScript package that come from Go: the props, the tables that both
// constructs consult, and the resources. It needs Node.js, for CDK. No product code imports it.
package generate

import (
	"os"
	"path/filepath"
)

// Dir is where the generated files are kept, from the module's root.
const Dir = "infra/jsii/src/generated"

const header = "// Generated from the Go construct by `make generate`. Do not edit.\n"

// Files gives the content of each generated file by its name. module is the root of this module's source.
func Files(module string) (map[string]string, error) {
	source := newSource(module)
	props, err := renderProps(source)
	if err != nil {
		return nil, err
	}
	tables, err := renderTables(source)
	if err != nil {
		return nil, err
	}
	resources, err := renderResources()
	if err != nil {
		return nil, err
	}
	return map[string]string{"props.ts": header + props, "tables.ts": header + tables, "resources.json": resources}, nil
}

// Write puts the generated files in Dir.
func Write(module string) error {
	files, err := Files(module)
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(module, Dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
