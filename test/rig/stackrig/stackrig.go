// Package stackrig joins the rig's two halves: stacks made from the real construct run on awsrig, and
// their EKS clusters are kuberig's control planes. It links no CDK: the app in ./app is a program of its own.
package stackrig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// Tools lists the programs that a Rig runs.
var Tools = slices.Concat(kuberig.Tools, []string{"python", "node", "cdk"})

// Rig is an AWS account that has been bootstrapped for CDK.
type Rig struct {
	*awsrig.AWS
	// Dir is for scratch files. Stop removes it.
	Dir string
}

// Start runs the emulator and the real `cdk bootstrap`. The caller must call Stop.
func Start(ctx context.Context) (*Rig, error) {
	dir, err := os.MkdirTemp("", "stackrig-")
	if err != nil {
		return nil, err
	}
	aws, err := awsrig.Start(ctx)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	r := &Rig{AWS: aws, Dir: dir}
	if err := r.QuietCDK(ctx, dir, "bootstrap", "aws://"+awsrig.Account+"/"+awsrig.Region); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Stop ends the emulator and its functions. Clusters are stopped by whoever started them.
func (r *Rig) Stop() {
	r.AWS.Stop()
	_ = os.RemoveAll(r.Dir)
}

// QuietCDK is CDK with the output kept for the error.
func (r *Rig) QuietCDK(ctx context.Context, dir string, args ...string) error {
	var out bytes.Buffer
	if err := r.CDK(ctx, dir, &out, args...); err != nil {
		return fmt.Errorf("%w\n%s", err, &out)
	}
	return nil
}

// Build compiles a main package of this checkout, such as "./cmd/helm-teardown", and returns the program's path.
// Programs stay in .tools/build, where the toolchain leaves an up-to-date one alone.
func Build(ctx context.Context, pkg string) (string, error) {
	root, err := host.Root()
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, ".tools", "build", filepath.Base(pkg))
	var out bytes.Buffer
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, pkg)
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, &out, &out
	if err := host.Run(ctx, cmd); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, &out)
	}
	return program, nil
}
