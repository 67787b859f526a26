package simcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Request is one call of the API.
type Request struct {
	// Verb is discover, list, watch, get, create, patch or delete.
	Verb string
	// Object has no name for a list or a watch.
	Object  ident.Object
	Options metav1.DeleteOptions
	// Body is a patch, or the manifest to create.
	Body object.Body
	At   time.Time
	// Target is the object as the request found it, and Err why it had no effect. A Fault sees neither.
	Target *Object
	Err    error
}

// Mutates reports whether the request asks for a change.
func (r Request) Mutates() bool {
	return r.Verb == "create" || r.Verb == "patch" || r.Verb == "delete" && len(r.Options.DryRun) == 0
}

func (r Request) String() string {
	text := fmt.Sprintf("%s %s %s", r.At.UTC().Format("04:05.000"), r.Verb, r.Object.Exact())
	if r.Err != nil {
		text += ": " + r.Err.Error()
	}
	return text
}

// Requests lists every request so far, in order.
func (c *Cluster) Requests() []Request {
	return locked(c, func() []Request { return slices.Clip(c.requests) })
}

// Writes lists the requests that asked for a change.
func (c *Cluster) Writes() []Request {
	return slices.DeleteFunc(slices.Clone(c.Requests()), func(r Request) bool { return !r.Mutates() })
}

// Fault sees each request before it is performed, and gives the error with which it fails, or nil.
// It may also sleep, or change the cluster. It is called concurrently.
type Fault func(context.Context, Request) error

// Inject adds a fault.
func (c *Cluster) Inject(fault Fault) { c.change(func() { c.faults = append(c.faults, fault) }) }

// Heal removes every fault.
func (c *Cluster) Heal() { c.change(func() { c.faults = nil }) }

// Errors for a Fault to give.
var (
	// ErrAnswerLost fails a request after it has been performed.
	ErrAnswerLost error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	// ErrUnreachable is a refused connection.
	ErrUnreachable error = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	// ErrThrottled is the answer 429.
	ErrThrottled error = apierrors.NewTooManyRequests("too many requests", 1)
	// ErrInternal is the answer 500.
	ErrInternal error = apierrors.NewInternalError(errors.New("etcdserver: leader changed"))
)

// Forbid is the fault of RBAC that denies these verbs on a kind.
func Forbid(kind ident.Kind, verbs ...string) Fault {
	return func(_ context.Context, r Request) error {
		if r.Object.Kind != kind || !slices.Contains(verbs, r.Verb) {
			return nil
		}
		return forbidden(r)
	}
}

func forbidden(r Request) error {
	kind := r.Object.Kind
	why := fmt.Errorf("User %q cannot %s resource %q in API group %q", "teardown", r.Verb, plural(kind), kind.Group) //nolint:staticcheck // the API server's words
	return apierrors.NewForbidden(groupResource(kind), r.Object.Name, why)
}

// CallAs makes the client a member of a group, which has access only while the objects of GroupAccess exist.
func (c *Cluster) CallAs(group string) { c.change(func() { c.group = group }) }

// GroupAccess is a ClusterRole and a ClusterRoleBinding that let a group do anything.
func GroupAccess(group string) Manifests {
	role := object.ClusterRole
	return Manifests{
		NewManifest(role, group).With(L{May(Everything, "*")}, "rules"),
		NewManifest(object.ClusterRoleBinding, group).With(M{"apiGroup": role.Group, "kind": role.Kind, "name": group}, "roleRef").
			With(L{M{"kind": "Group", "name": group}}, "subjects"),
	}
}

// authorize refuses every request but discovery once the client's group has lost its access. The caller holds the lock.
func (c *Cluster) authorize(r Request) error {
	bound := c.objects[object.ClusterRole.Object("", c.group)] != nil && c.objects[object.ClusterRoleBinding.Object("", c.group)] != nil
	if c.group == "" || bound || r.Verb == "discover" {
		return nil
	}
	return forbidden(r)
}

// ExpireWatches ends every watch as a compaction does, so that its client has to list again.
func (c *Cluster) ExpireWatches() {
	c.change(func() {
		c.version++
		c.expired = c.version
		for _, kind := range c.kinds {
			kind.announce()
		}
	})
}

// Warn sets an object's latest Warning event.
func (c *Cluster) Warn(o *Object, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings[o.UID] = text
}
