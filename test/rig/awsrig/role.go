package awsrig

import (
	"context"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// session is a role's credentials. The emulator holds requests signed with them to the role's policies.
type session struct{ Key, Secret, Token string }

// ConfigOfRole is Config with the credentials that a function of that role would get.
func (a *AWS) ConfigOfRole(ctx context.Context, roleARN string) (aws.Config, error) {
	var s session
	err := a.moto.control(ctx, http.MethodGet, "sessions?role="+url.QueryEscape(roleARN), nil, &s)
	cfg := a.Config()
	cfg.Credentials = credentials.NewStaticCredentialsProvider(s.Key, s.Secret, s.Token)
	return cfg, err
}

// EnvOfRole gives that role's credentials, as variables to append to Env.
func (a *AWS) EnvOfRole(ctx context.Context, roleARN string) ([]string, error) {
	var s session
	err := a.moto.control(ctx, http.MethodGet, "sessions?role="+url.QueryEscape(roleARN), nil, &s)
	return []string{"AWS_ACCESS_KEY_ID=" + s.Key, "AWS_SECRET_ACCESS_KEY=" + s.Secret, "AWS_SESSION_TOKEN=" + s.Token}, err
}

// Denial is a request that its role did not allow.
type Denial struct{ Role, Action, Resource string }

// Denials lists the requests refused so far.
func (a *AWS) Denials(ctx context.Context) (denials []Denial, err error) {
	err = a.moto.control(ctx, http.MethodGet, "denials", nil, &denials)
	return denials, err
}
