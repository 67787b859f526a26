package eksauth

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

// serve gives a configuration under which DescribeCluster points at a local server.
func serve(t *testing.T, handler http.HandlerFunc) (aws.Config, *httptest.Server) {
	answers, server := script(t, handler)
	return answers.Config(), server
}

func script(t *testing.T, handler http.HandlerFunc) (*awsxtest.Script, *httptest.Server) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return awsxtest.New(t).On("DescribeCluster", &eks.DescribeClusterOutput{Cluster: &types.Cluster{
		Endpoint: &server.URL, CertificateAuthority: &types.Certificate{Data: new(base64.StdEncoding.EncodeToString(ca))},
	}}), server
}

func TestOnlyTheEKSAPISaysThatAClusterIsGone(t *testing.T) {
	for gone, answers := range map[bool][]any{
		true: {&types.ResourceNotFoundException{}},
		false: {
			awsxtest.Error("AccessDeniedException"), awsxtest.Error("NotFoundException"), errors.New("no such host"),
			&eks.DescribeClusterOutput{Cluster: &types.Cluster{Status: types.ClusterStatusCreating}},
			&eks.DescribeClusterOutput{Cluster: &types.Cluster{Endpoint: new("http://127.0.0.1"), CertificateAuthority: &types.Certificate{}}},
		},
	} {
		for _, answer := range answers {
			_, err := Config(t.Context(), awsxtest.New(t).On("DescribeCluster", answer).Config(), "prod")
			require.Error(t, err)
			assert.Equal(t, gone, errors.Is(err, ErrClusterNotFound), err)
		}
	}
}

func TestTokenIsAPresignedCallBoundToTheCluster(t *testing.T) {
	token, err := newTokenSource(awsxtest.New(t).Config(), "prod").get(t.Context(), "")
	require.NoError(t, err)

	encoded, ok := strings.CutPrefix(token, "k8s-aws-v1.")
	require.True(t, ok)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	require.NoError(t, err)
	signed, err := url.Parse(string(raw))
	require.NoError(t, err)
	assert.Equal(t, "sts.us-east-1.amazonaws.com", signed.Host)
	assert.Equal(t, "GetCallerIdentity", signed.Query().Get("Action"))
	assert.Equal(t, "60", signed.Query().Get("X-Amz-Expires"))
	assert.Equal(t, "host;x-k8s-aws-id", signed.Query().Get("X-Amz-SignedHeaders"))
}

func TestTokenIsKeptUntilItOrItsCredentialsNearTheirEnd(t *testing.T) {
	for credentialsLife, kept := range map[time.Duration]time.Duration{time.Hour: 10 * time.Minute, 3 * time.Minute: 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			cfg := awsxtest.New(t).Config()
			cfg.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "s", CanExpire: true, Expires: time.Now().Add(credentialsLife)}, nil
			})
			tokens := newTokenSource(cfg, "prod")
			after := func(d time.Duration) string {
				time.Sleep(d)
				token, err := tokens.get(t.Context(), "")
				require.NoError(t, err)
				return token
			}
			first := after(0)
			assert.Equal(t, first, after(kept-time.Second))
			assert.NotEqual(t, first, after(time.Second))
		})
	}
}

func TestARefusedRequestIsSentOnceMoreWithANewToken(t *testing.T) {
	var tokens, bodies []string
	cfg, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tokens, bodies = append(tokens, r.Header.Get("Authorization")), append(bodies, string(body))
		w.WriteHeader(http.StatusUnauthorized)
	})
	signings := 0
	cfg.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		signings++
		return aws.Credentials{AccessKeyID: fmt.Sprint("key", signings), SecretAccessKey: "s"}, nil
	})
	config, err := Config(t.Context(), cfg, "prod")
	require.NoError(t, err)
	client := http.Client{Transport: config.WrapTransport(server.Client().Transport)}

	resp, err := client.Post(server.URL, "text/plain", strings.NewReader("patch"))

	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusUnauthorized, resp.StatusCode)
	require.Equal(t, []string{"patch", "patch"}, bodies)
	assert.NotEqual(t, tokens[0], tokens[1])
}

func TestCheckAccessTellsWhatIsMissing(t *testing.T) {
	answer := func(status int, allowed bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","status":{"allowed":%t}}`, allowed)
		}
	}
	cfg, server := serve(t, answer(http.StatusCreated, true))
	assert.NoError(t, CheckAccess(t.Context(), cfg, "prod"))
	server.Close()
	assert.ErrorContains(t, CheckAccess(t.Context(), cfg, "prod"), "cannot reach cluster prod")

	cfg, _ = serve(t, answer(http.StatusCreated, false))
	assert.ErrorContains(t, CheckAccess(t.Context(), cfg, "prod"), "may not list secrets")
	cfg, _ = serve(t, answer(http.StatusUnauthorized, false))
	assert.ErrorContains(t, CheckAccess(t.Context(), cfg, "prod"), "does not let the worker in")
	cfg = awsxtest.New(t).On("DescribeCluster", &types.ResourceNotFoundException{}).Config()
	assert.ErrorContains(t, CheckAccess(t.Context(), cfg, "prod"), "Check ClusterName")
}
