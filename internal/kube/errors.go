package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// The API server names a webhook, and tells RBAC from admission, only in its message.
var (
	deadWebhook    = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	denyingWebhook = regexp.MustCompile(`admission webhook "([^"]+)" denied`)
	deadConversion = regexp.MustCompile(`conversion webhook for [^,]*, Kind=(\w+)`)
	// client-go reports a failed exec plugin only as text.
	missingPlugin = regexp.MustCompile(`exec: (?:executable (.+?) not found|fork/exec (.+?): no such file)`)
	failedPlugin  = regexp.MustCompile(`getting credentials: `)
	missingAccess = regexp.MustCompile(`User "[^"]*" cannot \w+ (resource|path) .*`)
)

// APIServiceError means that a kind's group is registered, but its server does not answer.
type APIServiceError struct{ Name string }

func (e APIServiceError) Error() string { return "APIService " + e.Name + " is unavailable" }

// Error is a failed request. Its text never repeats an object's content.
type Error struct {
	Verb string
	// Object has no name for a list, and is empty for discovery.
	Object ident.Object
	Err    error
}

func (e *Error) Error() string { return e.Cause().Headline() }
func (e *Error) Unwrap() error { return e.Err }

// Cause says what failed and why.
func (e *Error) Cause() report.Cause {
	code, why := e.classify()
	if e.Object.Name != "" {
		done := map[string]string{"get": "read", "patch": "patched"}[e.Verb]
		if done == "" {
			done = e.Verb + "d"
		}
		return *report.About(e.Object, code, "could not be "+done+": "+why)
	}
	what := "the cluster's kinds"
	if e.Object.Kind.Kind != "" {
		what = e.Object.Kind.String() + " objects"
	} else if e.Object.Kind.Group != "" {
		what = "the kinds of " + e.Object.Kind.Group
	}
	if e.Object.Namespace != "" {
		what += " in " + e.Object.Namespace
	}
	return report.Cause{Code: code, Detail: fmt.Sprintf("Could not %s %s: %s", e.Verb, what, why)}
}

func (e *Error) classify() (report.Code, string) {
	var answer apierrors.APIStatus
	var network net.Error
	var dialing *net.OpError
	switch {
	case errors.As(e.Err, &APIServiceError{}):
		return report.APIServiceDown, e.Err.Error()
	case errors.As(e.Err, &answer):
		return e.classifyAnswer(answer.Status())
	case missingPlugin.MatchString(e.Err.Error()):
		plugin := cmp.Or(missingPlugin.FindStringSubmatch(e.Err.Error())[1:]...)
		return report.LoginFailed, fmt.Sprintf("the kubeconfig's exec plugin %s is not installed", plugin)
	case failedPlugin.MatchString(e.Err.Error()):
		return report.LoginFailed, "the kubeconfig's exec plugin gave no credentials, as happens when a login has expired"
	case errors.As(e.Err, &dialing) && dialing.Op == "dial":
		return report.ClusterUnreachable, report.Clip(e.Err.Error(), report.MaxText)
	case errors.Is(e.Err, context.DeadlineExceeded):
		return report.ClusterSlow, "the API server did not answer in time"
	case errors.As(e.Err, &network):
		return report.ClusterUnreachable, report.Clip(e.Err.Error(), report.MaxText)
	}
	return report.ClusterError, report.Clip(e.Err.Error(), report.MaxText)
}

func (e *Error) classifyAnswer(status metav1.Status) (report.Code, string) {
	said := report.Clip(cmp.Or(status.Message, http.StatusText(int(status.Code))), report.MaxText)
	// A rejection may quote what was sent or stored: a hook's manifest, or a Secret.
	if e.Verb == "create" || e.Object.Kind == object.Secret || e.Object.Kind == object.ConfigMap {
		said = withoutValues(status)
	}
	if m := deadWebhook.FindStringSubmatch(status.Message); m != nil {
		return report.WebhookFailed, fmt.Sprintf("the webhook %s does not answer", m[1])
	}
	if m := deadConversion.FindStringSubmatch(status.Message); m != nil {
		return report.WebhookFailed, fmt.Sprintf("the conversion webhook for %s does not answer", m[1])
	}
	if m := denyingWebhook.FindStringSubmatch(status.Message); m != nil {
		return report.DeleteRefused, fmt.Sprintf("the webhook %s refused: %s", m[1], said)
	}
	if m := missingAccess.FindString(status.Message); m != "" && status.Code == http.StatusForbidden {
		return report.AccessDenied, report.Clip(m, report.MaxText)
	}
	reads := slices.Contains([]string{"get", "list", "watch", "discover"}, e.Verb)
	switch {
	case status.Code == http.StatusUnauthorized:
		return report.AccessDenied, "the cluster does not accept these credentials; the login may have expired, or on EKS the access entry or aws-auth may lack it"
	case status.Code == http.StatusTooManyRequests:
		return report.Throttled, "the API server is throttling requests"
	case status.Code == http.StatusGatewayTimeout:
		return report.ClusterSlow, "the API server did not finish in time"
	case status.Code >= http.StatusInternalServerError || reads:
		return report.ClusterError, fmt.Sprintf("the API server answered %d: %s", status.Code, said)
	case e.Verb == "create":
		return report.HookFailed, said
	}
	return report.DeleteRefused, said
}

func withoutValues(status metav1.Status) string {
	parts := []string{http.StatusText(int(status.Code))}
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				parts = append(parts, fmt.Sprintf("%s (%s)", cause.Field, cause.Type))
			}
		}
	}
	return report.Clip(strings.Join(parts, ", "), report.MaxText)
}

// CauseOf explains any error from this package, or another that has a Cause method.
func CauseOf(err error) report.Cause { return report.CauseOf(err) }

// Forbidden reports whether RBAC refused a request. Trying again will not help.
func Forbidden(err error) bool {
	return apierrors.IsForbidden(err) && CauseOf(err).Code == report.AccessDenied
}

// Unauthorized reports whether the cluster rejected the credentials.
func Unauthorized(err error) bool { return apierrors.IsUnauthorized(err) }

func isBlip(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return !errors.Is(err, context.DeadlineExceeded)
	}
	status := answer.Status()
	if deadWebhook.MatchString(status.Message) || deadConversion.MatchString(status.Message) {
		return false
	}
	passing := []int32{http.StatusUnauthorized, http.StatusGone, http.StatusTooManyRequests}
	return slices.Contains(passing, status.Code) || status.Code >= http.StatusInternalServerError
}
