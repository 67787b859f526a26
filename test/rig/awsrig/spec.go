package awsrig

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// Architecture is Lambda's name for this machine's processor. The rig runs functions natively.
func Architecture() string {
	if runtime.GOARCH == "amd64" {
		return "x86_64"
	}
	return runtime.GOARCH
}

// megabytesPerCore is the memory with which Lambda gives a function one vCPU. The rig holds a function to its whole cores, but to no less than one.
const megabytesPerCore = 1769

// functionSpec is a function as moto holds it, with the credentials of its role.
type functionSpec struct {
	Name, Region, ARN string
	Runtime, Handler  string
	Timeout, Memory   int
	Environment       map[string]string
	Digest            string
	Session           session
}

func (s functionSpec) path() string { return "functions/" + s.Region + "/" + s.Name }

func (s functionSpec) equal(other functionSpec) bool { return reflect.DeepEqual(s, other) }

func (s functionSpec) isNode() bool { return strings.HasPrefix(s.Runtime, "nodejs") }

// canBecome reports whether a process of s can serve other. Node.js takes half a second to start and load
// the SDK, and each stack has three functions of CDK's framework, so its runtime takes on another environment.
func (s functionSpec) canBecome(other functionSpec) bool {
	return s.isNode() && other.isNode() && s.Digest == other.Digest
}

// command starts the function's runtime in its unpacked code.
func (f *functions) command(spec functionSpec) (*exec.Cmd, error) {
	unpack, _ := f.code.LoadOrStore(spec.Digest, sync.OnceValues(func() (string, error) { return f.unpack(spec) }))
	dir, err := unpack.(func() (string, error))()
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", spec.Name, err)
	}

	var cmd *exec.Cmd
	switch {
	case strings.HasPrefix(spec.Runtime, "provided"):
		cmd = exec.Command(filepath.Join(dir, "bootstrap"))
		cmd.Env = []string{"SSL_CERT_FILE=" + f.aws.authorityPath()} // for a custom resource's response URL
		cmd.Env = append(cmd.Env, "GOMAXPROCS="+strconv.Itoa(max(spec.Memory/megabytesPerCore, 1)))
	case spec.isNode():
		if cmd, err = f.nodeCommand(); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("the rig has no %s runtime", spec.Runtime)
	}
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, f.aws.anonymousEnv()...)
	for _, name := range slices.Sorted(maps.Keys(spec.Environment)) {
		cmd.Env = append(cmd.Env, name+"="+spec.Environment[name])
	}
	cmd.Env = append(cmd.Env,
		"AWS_REGION="+spec.Region,
		"AWS_DEFAULT_REGION="+spec.Region,
		"AWS_ACCESS_KEY_ID="+spec.Session.Key,
		"AWS_SECRET_ACCESS_KEY="+spec.Session.Secret,
		"AWS_SESSION_TOKEN="+spec.Session.Token,
		"AWS_LAMBDA_FUNCTION_NAME="+spec.Name,
		"AWS_LAMBDA_FUNCTION_VERSION=$LATEST",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE="+strconv.Itoa(spec.Memory),
		"LAMBDA_TASK_ROOT="+dir,
		"_HANDLER="+spec.Handler,
	)
	return cmd, nil
}

func (f *functions) nodeCommand() (*exec.Cmd, error) {
	node, err := host.Tool("node")
	if err != nil {
		return nil, err
	}
	root, err := host.Root()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(node, filepath.Join(root, "test", "rig", "awsrig", "lambda-runtime.mjs"))
	cmd.Env = []string{
		"NODE_PATH=" + filepath.Join(root, ".tools", "node", "node_modules"), // Lambda's runtime brings the SDK too
		"NODE_EXTRA_CA_CERTS=" + f.aws.authorityPath(),
		"RIG_SECURE_URL=" + f.aws.secureDoor.URL,
	}
	return cmd, nil
}

func (f *functions) unpack(spec functionSpec) (string, error) {
	var code []byte
	if err := f.aws.moto.control(f.ctx, http.MethodGet, spec.path()+"/code", nil, &code); err != nil {
		return "", err
	}
	archive, err := zip.NewReader(bytes.NewReader(code), int64(len(code)))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(f.aws.dir, "code", spec.Digest)
	// A process forked while a program is open for writing would make that program "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return dir, os.CopyFS(dir, archive)
}
