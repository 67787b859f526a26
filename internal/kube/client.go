// Package kube sends requests for objects of any kind, and tells "gone" apart from "could not see".
// It decides nothing, and knows nothing of Helm releases.
package kube

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Reader is all that is read from a cluster. Objects come with their bodies only if object.NeedsBody says so.
type Reader interface {
	// Discover says what the API server serves.
	Discover(context.Context) (Catalog, error)
	// List visits every object of a kind, and gives the resource version from which to watch.
	// A failed list is an error, never an empty result. After ErrStartOver, discard what was visited and list again.
	List(ctx context.Context, r object.Resource, visit func(*object.Raw)) (version string, err error)
	// Watch visits every change since a resource version, until the watch ends. It gives the version that it reached.
	Watch(ctx context.Context, r object.Resource, version string, visit func(raw *object.Raw, gone bool)) (string, error)
	// Get reads one object whole. It gives nil only if the API server says that the object does not exist.
	Get(context.Context, object.Resource, ident.Object) (*object.Raw, error)
	// LatestWarning describes an object's latest Warning event. It is empty if there is none, or it cannot be read.
	LatestWarning(context.Context, *object.Object) string
}

// Writer is all that is changed in a cluster. Each method gives ErrGone or ErrChanged if it did nothing for that reason.
type Writer interface {
	Delete(context.Context, object.Resource, ident.Object, metav1.DeleteOptions) error
	// Patch applies a merge patch.
	Patch(context.Context, object.Resource, ident.Object, object.Body) (*object.Raw, error)
	Create(context.Context, object.Resource, ident.Object, object.Body) (*object.Raw, error)
}

// API is a cluster: a real one through Client, or a simulated one in tests.
type API interface {
	Reader
	Writer
}

// requestTimeout outlasts the slowest webhook, whose failure is a better message than our timeout.
const requestTimeout = 35 * time.Second

const dialTimeout = 10 * time.Second

// blips are the pauses between quick tries at one request. Longer outages are the engine's to wait out.
var blips = []time.Duration{25 * time.Millisecond, 150 * time.Millisecond}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	rest      rest.Interface
	discovery *discovery.DiscoveryClient
}

// New makes a client. It sends nothing yet.
func New(config *rest.Config) (API, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1    // the server's priority and fairness does the limiting, with 429s that are retried
	config.Timeout = 0 // each request has its own, and a watch lasts minutes
	config.UserAgent = object.FieldManager
	if config.Dial == nil { // it fails before any request times out, so that an unreachable cluster is not called slow
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: requestTimeout}).DialContext
	}
	config.WarningHandler = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	transport = &http.Client{Transport: listening{abandoning{transport.Transport}}}
	groups, err := discovery.NewDiscoveryClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	return &Client{rest: groups.RESTClient(), discovery: groups}, nil
}

// The media types that ask for whole objects, or only for their metadata.
const (
	whole        = "application/json"
	metadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + whole
	metadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + whole
)

func accept(kind ident.Kind, partial string) string {
	if object.NeedsBody(kind) {
		return whole
	}
	return partial
}

// request addresses a collection, or one object if the id has a name.
func (c *Client) request(verb string, r object.Resource, id ident.Object, mediaType string) *rest.Request {
	root := []string{"/apis", r.Kind.Group, r.Version}
	if r.Kind.Group == "" {
		root[0] = "/api"
	}
	request := c.rest.Verb(verb).AbsPath(root...).SetHeader("Accept", mediaType).Timeout(0).
		NamespaceIfScoped(id.Namespace, r.Namespaced && id.Namespace != "").Resource(r.Plural)
	if id.Name != "" {
		request = request.Name(id.Name)
	}
	return request
}

// call makes a request that is safe to repeat, and rides out a blip.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for try := 0; ; try++ {
		bounded, cancel := Patient(ctx, requestTimeout)
		result, err := request(bounded)
		ended := context.Cause(bounded)
		cancel()
		if err == nil || ended != nil || !mayRetry(ctx, try, err) {
			if err != nil {
				err = cmp.Or(ended, err)
			}
			return result, err
		}
	}
}

// mayRetry reports whether a failure is worth another quick try, and if so pauses first.
func mayRetry(ctx context.Context, try int, err error) bool {
	return try < len(blips) && isBlip(err) && Sleep(ctx, blips[try])
}

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
