package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// beside compares the processor time for one small release, on a cluster that is full of other people's custom resources.
func (b *bench) beside(ctx context.Context) error {
	const count, runs = 3000, 9
	helm, err := host.Tool("helm")
	if err != nil {
		return err
	}
	others, err := routes(count)
	if err == nil {
		err = b.cluster.Restore(ctx, others)
	}
	if err != nil {
		return err
	}
	commands := [][]string{{b.cli, "run", "shop/shop", "--yes"}, {helm, "uninstall", "shop", "-n", "shop"}}
	samples := make([][]sample, len(commands))
	for range runs {
		for i, command := range commands {
			if err := b.cluster.Install(ctx, kuberig.Release{ID: "shop/shop", Chart: "app"}); err != nil {
				return err
			}
			cmd := exec.CommandContext(ctx, command[0], append(command[1:], "--kubeconfig", b.cluster.Kubeconfig)...)
			cmd.Env = append(b.peerEnv(), "HOME="+b.rig.Dir)
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			samples[i] = append(samples[i], sample{took: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()})
			time.Sleep(time.Second) // Helm leaves the pods to stop by themselves
		}
	}
	ours, theirs := median(samples[0], took), median(samples[1], took)
	fmt.Printf("\nOne small release beside %d custom resources: %.2f CPU-seconds, or %.1f times the %.2f of helm uninstall\n", count, ours, ours/theirs, theirs)
	return nil
}

// routes makes resources of about the size of an HTTPRoute with six rules.
func routes(count int) (kuberig.Capture, error) {
	const group = "unrelated.example.com"
	var rules []string
	for i := range 6 {
		rules = append(rules, fmt.Sprintf("{name: rule-%[1]d, match: {prefix: /path-%[1]d}, backend: {service: service-%[1]d, port: 80}, timeout: 5s}", i))
	}
	crd, err := parse(kuberig.CRD("Route."+group, "Namespaced"))
	objects := kuberig.Capture{object("Namespace", "", "unrelated"), crd}
	for i := range count {
		spec := fmt.Sprintf("spec: {hosts: [host-%d.example.com], rules: [%s]}", i, strings.Join(rules, ", "))
		route, parseErr := parse(kuberig.Object(group+"/v1", "Route", fmt.Sprint("unrelated/route-", i), spec))
		objects, err = append(objects, route), errors.Join(err, parseErr)
	}
	return objects, err
}
