// Package podrig runs a real program as a pod's container, without a container runtime. The process gets what the
// pod's spec says: its arguments, its environment, its volumes and its ServiceAccount's token. It sees no other file.
// It needs Linux, and works only inside Isolate.
package podrig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// Image is a statically linked program, which a pod's first container runs.
type Image struct {
	Path string
	// Env comes before the container's own variables, which win.
	Env []string
	// Dir takes each container's files, and each pod's log as NAME.log. It has to be on the file system of Path.
	Dir string
}

// Run is a kuberig.Program.
func (i Image) Run(ctx context.Context, c *kuberig.Cluster, pod *corev1.Pod, ready func()) error {
	log := filepath.Join(i.Dir, pod.Name+".log")
	root, err := os.MkdirTemp(i.Dir, "root-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := os.Link(i.Path, filepath.Join(root, "program")); err != nil {
		return err
	}
	if err := mountVolumes(ctx, c, pod, root); err != nil {
		return err
	}
	cmd, err := i.command(c, pod)
	if err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	process, err := host.StartLogged(cmd, log)
	if err != nil {
		return err
	}
	defer process.Stop()

	probing, stopProbing := context.WithCancel(ctx)
	defer stopProbing()
	go func() {
		if awaitReadiness(probing, pod) == nil {
			ready()
		}
	}()
	select {
	case <-process.Done():
		text, _ := os.ReadFile(log) // the exit is reported either way
		return errors.Join(fmt.Errorf("the program exited, and its log ends: %s", text[max(0, len(text)-500):]), process.Wait())
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), kuberig.ErrPodDeleted) {
		process.Terminate(time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second)
	}
	return nil
}

func (i Image) command(c *kuberig.Cluster, pod *corev1.Pod) (*exec.Cmd, error) {
	server, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: "/program", Args: []string{filepath.Base(i.Path)}, Dir: "/"}
	cmd.Env = append([]string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}, i.Env...)
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "status.podIP": pod.Status.PodIP}
	var references []string
	for _, variable := range pod.Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			variable.Value = fields[from.FieldRef.FieldPath]
		} else if from != nil {
			continue // the charts read only resource limits this way, and the rig sets none
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
		references = append(references, "$("+variable.Name+")", variable.Value)
	}
	expander := strings.NewReplacer(references...)
	for _, arg := range pod.Spec.Containers[0].Args {
		cmd.Args = append(cmd.Args, expander.Replace(arg))
	}
	return cmd, nil
}

// awaitReadiness returns once the container's HTTP readiness probe has passed. It does not wait for the initial delay.
func awaitReadiness(ctx context.Context, pod *corev1.Pod) error {
	container := pod.Spec.Containers[0]
	probe := container.ReadinessProbe.HTTPGet
	port := probe.Port.IntValue()
	for _, named := range container.Ports {
		if named.Name == probe.Port.String() {
			port = int(named.ContainerPort)
		}
	}
	address := fmt.Sprintf("http://%s%s", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port)), probe.Path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // with no proxy from the environment
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		response, failed := client.Do(request)
		if failed == nil {
			defer response.Body.Close()
		}
		return failed == nil && response.StatusCode < http.StatusBadRequest, nil
	})
}
