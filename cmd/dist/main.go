// Command dist writes a release's files. `make dist` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/internal/release/dist"
	"github.com/helmteardown/helm-teardown/internal/release/generate"
)

func main() {
	options := dist.Options{Progress: os.Stderr}
	flag.StringVar(&options.Dir, "out", "dist", "folder to write to")
	flag.StringVar(&options.Version, "version", "dev", "version to stamp on the CLI and the template")
	flag.BoolVar(&options.HostOnly, "host", false, "build only for this machine's processor and system")
	flag.BoolVar(&options.SkipCLI, "no-cli", false, "leave out the CLI")
	flag.BoolVar(&options.SkipPackages, "no-packages", false, "leave out the npm and Python packages")
	generateOnly := flag.Bool("generate", false, "only rewrite the generated props of the TypeScript package")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(options, *generateOnly); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(options dist.Options, generateOnly bool) error {
	defer jsii.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if !generateOnly {
		return dist.Build(ctx, options)
	}
	module, err := bundle.ModuleDir(ctx)
	if err != nil {
		return err
	}
	return generate.Write(module)
}
