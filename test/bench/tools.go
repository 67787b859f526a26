package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// sample is one run. All but took is set only for a stack's.
type sample struct {
	took, deleteTook time.Duration
	requests         int
	events           int
	largestState     int
	workerRSS        int64
	transitions      int
	usage            []awsrig.Usage
}

// tool is one way to remove a scene's releases.
type tool struct {
	name   string
	remove func(context.Context, scene) (sample, error)
}

func timed(do func() error) (sample, error) {
	started := time.Now()
	err := do()
	return sample{took: time.Since(started)}, err
}

func (b *bench) save(name string, content any) (string, error) {
	data, err := yaml.Marshal(content)
	path := filepath.Join(b.rig.Dir, name)
	return path, errors.Join(err, os.WriteFile(path, data, 0o600))
}

func (b *bench) runCLI(ctx context.Context, s scene) (sample, error) {
	charts := map[string]any{}
	for _, entry := range s.entries {
		charts[entry.Name] = map[string]any{"namespace": entry.Namespace, "needs": entry.Needs}
	}
	path, err := b.save("charts.yaml", map[string]any{"charts": charts})
	if err != nil {
		return sample{}, err
	}
	return timed(func() error {
		if output, err := exec.CommandContext(ctx, b.cli, "run", "--yes", "-f", path, "--kubeconfig", b.cluster.Kubeconfig).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

func (b *bench) runHelm(ctx context.Context, s scene) (sample, error) {
	return timed(func() error {
		for _, entry := range slices.Backward(s.entries) {
			if err := b.uninstall(ctx, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// runHelmAtOnce uninstalls each release as soon as those that need it have gone, as Terraform does with ten at a time.
func (b *bench) runHelmAtOnce(ctx context.Context, s scene) (sample, error) {
	const width = 10
	neededBy := map[string]*sync.WaitGroup{}
	for _, entry := range s.entries {
		neededBy[entry.Name] = &sync.WaitGroup{}
		for _, need := range entry.Needs {
			neededBy[need].Add(1)
		}
	}
	return timed(func() error {
		var all errgroup.Group
		slots := make(chan struct{}, width)
		for _, entry := range s.entries {
			all.Go(func() error {
				neededBy[entry.Name].Wait()
				slots <- struct{}{}
				err := b.uninstall(ctx, entry)
				<-slots
				for _, need := range entry.Needs {
					neededBy[need].Done()
				}
				return err
			})
		}
		return all.Wait()
	})
}

func (b *bench) uninstall(ctx context.Context, entry chartlist.Entry) error {
	_, err := b.cluster.Command(ctx, "helm", b.peerEnv(), "uninstall", entry.Name, "-n", entry.Namespace, "--wait", "--cascade=foreground")
	return err
}

// peerEnv lets the peers keep a discovery cache between calls, as they would on a laptop.
func (b *bench) peerEnv() []string {
	return []string{"KUBECACHEDIR=" + filepath.Join(b.rig.Dir, "kube-cache")}
}

func (b *bench) runHelmfile(ctx context.Context, s scene) (sample, error) {
	ids := map[string]string{}
	var releases []any
	for _, entry := range s.entries {
		ids[entry.Name] = string(entry.ID())
		needs := []string{}
		for _, need := range entry.Needs {
			needs = append(needs, ids[need])
		}
		releases = append(releases, map[string]any{"name": entry.Name, "namespace": entry.Namespace, "chart": "unused/chart", "needs": needs})
	}
	path, err := b.save("helmfile.yaml", map[string]any{
		"helmDefaults": map[string]any{"deleteWait": true, "deleteTimeout": 300, "cascade": "foreground"}, "releases": releases,
	})
	if err != nil {
		return sample{}, err
	}
	config, kubeconfig := rest.CopyConfig(b.cluster.Config), filepath.Join(b.rig.Dir, "distant.kubeconfig")
	if config.Host, err = b.endpoint(ctx, s); err != nil {
		return sample{}, err
	}
	if err := kuberig.WriteKubeconfig(kubeconfig, config); err != nil {
		return sample{}, err
	}
	return timed(func() error {
		_, err := b.cluster.Command(ctx, "helmfile", append(b.peerEnv(), "HELMFILE_UPGRADE_NOTICE_DISABLED=true", "KUBECONFIG="+kubeconfig),
			"--file", path, "destroy", "--skip-charts")
		return err
	})
}

// endpoint is the API server's URL, at the scene's distance.
func (b *bench) endpoint(ctx context.Context, s scene) (string, error) {
	if s.distance == 0 {
		return b.cluster.URL, nil
	}
	return relay(ctx, b.cluster.URL, s.distance)
}

// runStack deploys a stack, deletes it, and times the teardown's execution.
func (b *bench) runStack(ctx context.Context, s scene) (result sample, err error) {
	b.stacks++
	name := fmt.Sprintf("bench%03d", b.stacks)
	template, err := b.assembly.Template(cmp.Or(s.design, plain), name)
	if err != nil {
		return result, err
	}
	if len(s.entries) > 0 {
		releases, _ := json.Marshal(s.entries) // plain data
		template.Set("Releases", string(releases))
	}
	if len(s.deleteKinds) > 0 {
		template.Set("DeleteKinds", strings.Join(s.deleteKinds, ","))
	}
	if b.cluster.Server.Endpoint, err = b.endpoint(ctx, s); err != nil {
		return result, err
	}
	if s.cold {
		b.rig.ColdStarts(name + "-")
	}
	if err := b.cluster.Attach(ctx, name); err != nil {
		return result, err
	}
	if stack, err := b.rig.CreateStack(ctx, name, template.String(), nil); err != nil || stack.Status != types.StackStatusCreateComplete {
		return result, errors.Join(err, fmt.Errorf("deploy: %+v", stack))
	}
	if err := b.cluster.Restore(ctx, s.objects); err != nil {
		return result, err
	}
	before, err := b.cluster.Requests()
	if err != nil {
		return result, err
	}
	started := time.Now()
	if stack, err := b.rig.DeleteStack(ctx, name); err != nil || stack.Status != types.StackStatusDeleteComplete {
		return result, errors.Join(err, fmt.Errorf("delete: %+v", stack))
	}
	result.deleteTook = time.Since(started)
	after, err := b.cluster.Requests()
	if err != nil {
		return result, err
	}
	result.requests = after - before
	return result, b.readExecutions(ctx, name, &result)
}

func (b *bench) readExecutions(ctx context.Context, stack string, result *sample) error {
	executions, err := b.rig.Executions(ctx, stack+"-")
	for _, execution := range executions {
		result.transitions += len(execution.States())
		if !stackrig.IsTeardown(execution) {
			continue
		}
		result.took, result.events = execution.Stopped.Sub(execution.Started), len(execution.History)
		for _, event := range execution.History {
			if event.Details.Name == workflow.StageOf(workflow.Advance).Name { // its input and its output are the whole state
				result.largestState = max(result.largestState, compactSize(event.Details.Input), compactSize(event.Details.Output))
			}
		}
	}
	result.usage = b.rig.Usage(stack + "-")
	for _, usage := range result.usage {
		if functionName(usage) == "worker" {
			result.workerRSS = usage.PeakRSS
		}
	}
	if err == nil && result.events == 0 {
		return errors.New("no teardown ran")
	}
	return err
}

// compactSize leaves out the spaces that the emulator adds.
func compactSize(text string) int {
	compact, _ := json.Marshal(json.RawMessage(text)) // an event without this member counts as empty
	return len(compact)
}
