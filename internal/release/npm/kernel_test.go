package npm_test

// These tests load the tarball into the jsii kernel, as Python does. So an app that is written once, in Go,
// can be given either construct.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	kernel "github.com/aws/jsii-runtime-go/runtime"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/release/npm"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

type props = infra.HelmTeardownProps

// built is the package, with placeholders for the functions. Its folder also serves as LambdaZips.
type built struct{ dir, tarball string }

var build = sync.OnceValues(func() (b built, err error) {
	root, err := host.Root()
	if err != nil {
		return b, err
	}
	if b.dir, err = os.MkdirTemp("", "package-"); err != nil { // cdktest.Main removes it
		return b, err
	}
	var zips []string
	for _, name := range []string{"functions-x86_64.zip", "functions-arm64.zip", "framework.zip"} {
		zips = append(zips, filepath.Join(b.dir, name))
		if err := os.WriteFile(filepath.Join(b.dir, name), []byte(name), 0o644); err != nil {
			return b, err
		}
	}
	names, err := npm.Build(context.Background(), npm.Options{
		Module: root, Dir: b.dir, Version: "v1.2.3", SkipPython: true,
		Assets: zips[1:],
	})
	if err != nil {
		return b, err
	}
	b.tarball = filepath.Join(b.dir, names[0])
	content, err := os.ReadFile(b.tarball)
	if err == nil {
		awscdk.Aws_REGION() // loads CDK, which the package needs
		kernel.Load("helm-teardown", "1.2.3", content)
	}
	return b, err
})

func need(t *testing.T) built {
	host.Need(t, "node", "jsii")
	b, err := build()
	require.NoError(t, err)
	return b
}

// teardown is what both constructs offer.
type teardown interface {
	constructs.IConstruct
	WorkerRole() awsiam.IRole
	FenceParameter() string
	FenceCheck(scope constructs.Construct, id string) awsstepfunctions.Chain
	SetInstallStateMachine(awsstepfunctions.IStateMachine)
	AddInstallTrigger(constructs.IConstruct)
}

type constructor func(scope constructs.Construct, id string, p props) teardown

func inGo(scope constructs.Construct, id string, p props) teardown {
	if b, _ := build(); p.LambdaZips == "" {
		p.LambdaZips = b.dir
	}
	return infra.NewHelmTeardown(scope, id, &p)
}

func inTypeScript(scope constructs.Construct, id string, p props) teardown {
	t := &proxy{}
	kernel.Create("helm-teardown.HelmTeardown", []any{scope, id, translate(p)}, t)
	return t
}

type proxy struct{ constructs.Construct }

func (p *proxy) WorkerRole() (role awsiam.IRole) {
	kernel.Get(p, "workerRole", &role)
	return role
}

func (p *proxy) FenceParameter() (name string) {
	kernel.Get(p, "fenceParameter", &name)
	return name
}

func (p *proxy) FenceCheck(scope constructs.Construct, id string) (chain awsstepfunctions.Chain) {
	kernel.Invoke(p, "fenceCheck", []any{scope, id}, &chain)
	return chain
}

func (p *proxy) SetInstallStateMachine(machine awsstepfunctions.IStateMachine) {
	kernel.InvokeVoid(p, "addInstallStateMachine", []any{machine})
}

func (p *proxy) AddInstallTrigger(trigger constructs.IConstruct) {
	kernel.InvokeVoid(p, "addInstallTrigger", []any{trigger})
}

// translate turns a Go value of the API into what the kernel takes for the TypeScript one.
func translate(value any) any {
	switch value := value.(type) {
	case props, infra.Release:
		fields := map[string]any{}
		for field, v := range reflect.ValueOf(value).Fields() {
			if name := strings.TrimPrefix(field.Name, "Cfn"); !v.IsZero() {
				fields[strings.ToLower(name[:1])+name[1:]] = translate(v.Interface())
			}
		}
		return fields
	case []infra.Release:
		var releases []any
		for _, release := range value {
			releases = append(releases, translate(release))
		}
		return releases
	case time.Duration:
		return awscdk.Duration_Millis(new(float64(value.Milliseconds())))
	}
	if member := members[reflect.TypeOf(value)]; member != nil {
		return member(strings.ToUpper(fmt.Sprint(value)))
	}
	return value
}

// member is a member of the enum that stands for T. The kernel knows a member by its name, not by its value.
type member[T any] string

var members = map[reflect.Type]func(name string) any{}

func registerEnum[T any]() {
	kernel.RegisterEnum(kernel.FQN("helm-teardown."+reflect.TypeFor[T]().Name()), reflect.TypeFor[member[T]](), nil)
	members[reflect.TypeFor[T]()] = func(name string) any { return member[T](name) }
}

func init() {
	registerEnum[infra.Scope]()
	registerEnum[infra.Strays]()
	registerEnum[infra.Data]()
	registerEnum[infra.Leftovers]()
	registerEnum[infra.Sweep]()
	registerEnum[infra.Drain]()
	registerEnum[infra.OnRemoval]()
}
