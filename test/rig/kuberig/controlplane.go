package kuberig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

var errExited = errors.New("a control plane process exited")

type ports struct{ etcd, peer, api int }

func (c *Cluster) startControlPlane(ctx context.Context) error {
	free, err := host.FreePorts(3)
	if err != nil {
		return err
	}
	c.ports = ports{free[0], free[1], free[2]}
	c.URL = fmt.Sprintf("https://127.0.0.1:%d", c.ports.api)
	if err := c.writeCredentials(); err != nil {
		return err
	}
	client, peer := loopback(c.ports.etcd), loopback(c.ports.peer)
	c.etcd, err = c.spawn("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", "--log-level=error",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	return c.startManager(ctx)
}

func loopback(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

func (c *Cluster) writeCredentials() error {
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return err
	}
	signer, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, data := range map[string][]byte{
		"tls.crt": chain, "tls.key": key, "sa.key": signer, "tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(c.dir, name), data, 0o600); err != nil {
			return err
		}
	}
	c.CA = chain
	c.Config = &rest.Config{
		Host: c.URL, BearerToken: token, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: chain},
	}
	c.Client = kubernetes.NewForConfigOrDie(c.Config)
	c.Dynamic = dynamic.NewForConfigOrDie(c.Config)
	c.meta = metadata.NewForConfigOrDie(c.Config)
	return WriteKubeconfig(c.Kubeconfig, c.Config)
}

// WriteKubeconfig saves a configuration's server, token and impersonated user, under the context "rig".
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "rig"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken, Impersonate: config.Impersonate.UserName}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func (c *Cluster) startAPIServer(ctx context.Context) (err error) {
	args := []string{
		"--etcd-servers=" + loopback(c.ports.etcd), "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		fmt.Sprintf("--secure-port=%d", c.ports.api), "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key", "--service-account-issuer=" + c.URL,
		"--endpoint-reconciler-type=none", "--enable-aggregator-routing=true", "--allow-privileged=true",
	}
	if !c.options.DefaultStreams {
		// Helm creates all objects of a kind at once. Past the default of 100 streams it dials for each of
		// the rest, and a busy machine can lose a connection in that burst.
		args = append(args, "--http2-max-streams-per-connection=1000")
	}
	if url := c.options.TokenWebhookURL; url != "" {
		if err := WriteKubeconfig(filepath.Join(c.dir, "webhook.kubeconfig"), &rest.Config{Host: url}); err != nil {
			return err
		}
		args = append(args, "--authentication-token-webhook-config-file=webhook.kubeconfig",
			"--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=0s")
	}
	if c.options.CountRequests {
		if err := os.WriteFile(filepath.Join(c.dir, "audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
			return err
		}
		args = append(args, "--audit-policy-file=audit.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=10000")
	}
	if c.apiserver, err = c.spawn("kube-apiserver", args...); err != nil {
		return err
	}
	return until(ctx, "the API server", func(ctx context.Context) error {
		return cmp.Or(c.exited("etcd", c.etcd), c.exited("kube-apiserver", c.apiserver),
			c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error())
	})
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules: [{level: None, users: [admin, system:apiserver]}, {level: Metadata}]
`

// Requests is how many the API server has had so far from others than the administrator.
func (c *Cluster) Requests() (int, error) {
	log, err := os.ReadFile(filepath.Join(c.dir, "audit.log"))
	return bytes.Count(log, []byte("\n")), err
}

// RestartAPIServer kills the API server and starts it again on the same port and data.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiserver.Stop()
	return c.startAPIServer(ctx)
}

func (c *Cluster) spawn(tool string, args ...string) (*host.Process, error) {
	path, err := host.Tool(tool)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	// Collecting garbage less often trades memory for processor time, which is scarcer.
	cmd.Dir, cmd.Env = c.dir, []string{"HOME=" + c.dir, "GOGC=300", "GOMEMLIMIT=6GiB"}
	return host.StartLogged(cmd, filepath.Join(c.dir, tool+".log"))
}

func (c *Cluster) exited(tool string, p *host.Process) error {
	select {
	case <-p.Done():
		log, _ := os.ReadFile(filepath.Join(c.dir, tool+".log")) // the exit is reported either way
		return fmt.Errorf("%w: %s: %s", errExited, tool, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}
