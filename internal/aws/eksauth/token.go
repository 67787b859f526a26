package eksauth

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	tokenPrefix   = "k8s-aws-v1."
	clusterHeader = "x-k8s-aws-id"
	// EKS honours a token for 15 minutes from its signing, and never past its credentials' end.
	tokenLife         = 10 * time.Minute
	credentialsMargin = time.Minute
)

// tokenSource keeps one token for as long as it is good, since the API server caches its verdict on each.
type tokenSource struct {
	cfg     aws.Config
	cluster string

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func newTokenSource(cfg aws.Config, cluster string) *tokenSource {
	return &tokenSource{cfg: cfg, cluster: cluster}
}

// get returns the current token, or a new one if that is old or is the one that was refused.
func (s *tokenSource) get(ctx context.Context, refused string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token == refused || !time.Now().Before(s.renewAt) {
		if err := s.renew(ctx); err != nil {
			return "", fmt.Errorf("sign a token for cluster %s: %w", s.cluster, err)
		}
	}
	return s.token, nil
}

func (s *tokenSource) renew(ctx context.Context) error {
	if s.cfg.Credentials == nil {
		return errors.New("there are no AWS credentials")
	}
	credentials, err := s.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return err
	}
	client := sts.NewFromConfig(s.cfg, func(o *sts.Options) {
		o.APIOptions = append(o.APIOptions,
			smithyhttp.SetHeaderValue(clusterHeader, s.cluster),
			smithyhttp.SetHeaderValue("X-Amz-Expires", "60")) // required by EKS, which then ignores it
	})
	signed, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	s.token = tokenPrefix + base64.RawURLEncoding.EncodeToString([]byte(signed.URL))
	// Round(0) picks the wall clock: the monotonic one may stand still while Lambda has the process frozen.
	s.renewAt = time.Now().Round(0).Add(tokenLife)
	if end := credentials.Expires.Add(-credentialsMargin); credentials.CanExpire && end.Before(s.renewAt) {
		s.renewAt = end
	}
	return nil
}

// transport signs requests in. A 401 means that nothing was done, so any request may be sent once more.
type transport struct {
	next   http.RoundTripper
	tokens *tokenSource
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := t.tokens.get(req.Context(), "")
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := t.next.RoundTrip(bearing(req, token))
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	if token, err = t.tokens.get(req.Context(), token); err != nil {
		resp.Body.Close()
		return nil, err
	}
	if req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		return resp, nil
	}
	resp.Body.Close()
	again := bearing(req, token)
	if req.GetBody != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(again)
}

// WrappedRoundTripper lets client-go close the idle connections underneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func bearing(req *http.Request, token string) *http.Request {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return req
}
