// Package awsrig is AWS on one machine: moto behind a front door that runs Lambda functions as local
// processes. It links no Kubernetes client and no CDK. docs/rig.md says what is real and what stands in.
//
// The CDK CLI, the SDKs and the functions all call the front door. It serves Lambda's Invoke itself, with a process for
// each concurrent call, and passes the rest to moto or to a stand-in. The functions of CDK's framework share processes,
// each with its own environment and a new copy of the code. Asynchronous calls are not retried.
package awsrig

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// The rig's one account, and the region of its clients.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// ResponseSignature is in every custom resource's response URL. Tests look for it where it must not be.
const ResponseSignature = "signature-of-the-response-url"

// The administrator's keys. No policy limits them.
const (
	adminKey    = "AKIARIGADMINISTRATOR"
	adminSecret = "not-a-secret"
)

// AWS is a running emulator. Its methods are safe for concurrent use.
type AWS struct {
	dir  string
	moto *emulator
	// secureDoor serves custom resources' response URLs, which CDK's framework calls only over https.
	door, secureDoor *httptest.Server
	services         sync.Map // signing name to http.Handler
	functions        *functions
}

// Start returns once the emulator answers. The caller must call Stop.
func Start(ctx context.Context) (_ *AWS, err error) {
	a := &AWS{}
	if a.dir, err = os.MkdirTemp("", "awsrig-"); err != nil {
		return nil, err
	}
	a.functions = newFunctions(a)
	a.door = httptest.NewServer(http.HandlerFunc(a.route))
	a.secureDoor = httptest.NewTLSServer(http.HandlerFunc(a.route))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.secureDoor.Certificate().Raw})
	err = os.WriteFile(a.authorityPath(), authority, 0o600)
	if err == nil {
		a.moto, err = startEmulator(a.dir, append(a.Env(), "RIG_SECURE_URL="+a.secureDoor.URL, "RIG_SIGNATURE="+ResponseSignature))
	}
	if err == nil {
		err = a.moto.ready(ctx)
	}
	if err != nil {
		a.Stop()
		return nil, fmt.Errorf("start the AWS emulator: %w", err)
	}
	return a, nil
}

// Stop ends every process and removes every file.
func (a *AWS) Stop() {
	if a.moto != nil {
		a.moto.stop()
	}
	a.functions.stop()
	for _, door := range []*httptest.Server{a.door, a.secureDoor} {
		door.CloseClientConnections()
		door.Close()
	}
	_ = os.RemoveAll(a.dir)
}

// URL is the endpoint of every service.
func (a *AWS) URL() string { return a.door.URL }

// Config is the administrator's, for any SDK client.
func (a *AWS) Config() aws.Config {
	return aws.Config{
		Region:       Region,
		BaseEndpoint: aws.String(a.URL()),
		Credentials:  credentials.NewStaticCredentialsProvider(adminKey, adminSecret, ""),
	}
}

// Env is a whole environment for a child program, as the administrator. It inherits nothing,
// so the child can find no real account and no kubeconfig.
func (a *AWS) Env() []string {
	return append(a.anonymousEnv(), "AWS_ACCESS_KEY_ID="+adminKey, "AWS_SECRET_ACCESS_KEY="+adminSecret)
}

func (a *AWS) anonymousEnv() []string {
	return []string{
		"HOME=" + a.dir,
		"TMPDIR=" + a.dir,
		"AWS_ENDPOINT_URL=" + a.URL(),
		"AWS_REGION=" + Region,
		"AWS_DEFAULT_REGION=" + Region,
		"AWS_CONFIG_FILE=" + filepath.Join(a.dir, "no-config"),
		"AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(a.dir, "no-credentials"),
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Mount serves a service that moto lacks, by its signing name. Roles are enforced on it too.
func (a *AWS) Mount(service string, handler http.Handler) { a.services.Store(service, handler) }

// Log is what the emulator has printed: the tracebacks of failed resources and tasks.
func (a *AWS) Log() string { return a.moto.log() }

// Inventory names every resource that the account holds, of every service.
func (a *AWS) Inventory(ctx context.Context) (names []string, err error) {
	err = a.moto.control(ctx, http.MethodGet, "inventory", nil, &names)
	return names, err
}

func (a *AWS) authorityPath() string { return filepath.Join(a.dir, "door.pem") }
