package awsrig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

var errNotFound = errors.New("not found")

// emulator is the Python process in test/emulator.
type emulator struct {
	process *host.Process
	url     *url.URL
	proxy   *httputil.ReverseProxy
	logPath string
}

// startEmulator hands the child a socket that already listens, so no other program can take its port.
func startEmulator(dir string, env []string) (*emulator, error) {
	python, err := host.Tool("python")
	if err != nil {
		return nil, err
	}
	root, err := host.Root()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()

	cmd := exec.Command(python, "-m", "emulator")
	cmd.Dir, cmd.Env, cmd.ExtraFiles = filepath.Join(root, "test"), env, []*os.File{socket}
	if _, err := cmd.StdinPipe(); err != nil { // the child ends when this closes
		return nil, err
	}
	e := &emulator{
		url:     &url.URL{Scheme: "http", Host: listener.Addr().String()},
		logPath: filepath.Join(dir, "emulator.log"),
	}
	e.proxy = httputil.NewSingleHostReverseProxy(e.url)
	e.proxy.ErrorLog = log.New(io.Discard, "", 0) // the caller gets a 502
	e.process, err = host.StartLogged(cmd, e.logPath)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *emulator) ready(ctx context.Context) error {
	if err := e.control(ctx, http.MethodGet, "ready", nil, nil); err != nil {
		return fmt.Errorf("%w\n%s", err, e.log())
	}
	return nil
}

func (e *emulator) stop() { e.process.Stop() }

func (e *emulator) log() string {
	text, _ := os.ReadFile(e.logPath)
	return string(text)
}

// control calls one of the launcher's own endpoints, with JSON both ways. A *[]byte takes the answer raw.
func (e *emulator) control(ctx context.Context, method, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, e.url.String()+"/_rig/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return err
	}
	switch {
	case resp.StatusCode == http.StatusNotFound:
		return errNotFound
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	switch out := out.(type) {
	case nil:
		return nil
	case *[]byte:
		*out = body
		return nil
	default:
		return json.Unmarshal(body, out)
	}
}
