package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	pageSize = 1000
	// watchSeconds is how long one watch lasts before it is renewed.
	watchSeconds = 600
)

// customPatience is how long the server of a custom kind may be silent. It is shorter than requestTimeout,
// so that a group that never answers does not hold up a look at all the others.
var customPatience = 15 * time.Second

// ErrStartOver marks a list that broke off and cannot be resumed: its first page was cut short, or the API server has
// forgotten that page's version. What it visited may have been deleted since, and no later watch would say so.
var ErrStartOver = errors.New("the list broke off")

var errNoList = errors.New("the answer is not a list")

// List reads every page. A page that fails is read again, so visit may see an object twice.
func (c *Client) List(ctx context.Context, r object.Resource, visit func(*object.Raw)) (string, error) {
	fail := func(err error) (string, error) {
		return "", &Error{Verb: "list", Object: r.Kind.Object("", ""), Err: err}
	}
	token, begun := "", false
	for try := 0; ; {
		request := c.request(http.MethodGet, r, ident.Object{}, accept(r.Kind, metadataList)).Param("limit", strconv.Itoa(pageSize))
		if token != "" {
			request = request.Param("continue", token)
		}
		page, err := readPage(ctx, r.Kind, request, func(raw *object.Raw) {
			begun = true
			visit(raw)
		})
		resumable := token != "" && !apierrors.IsResourceExpired(err)
		switch {
		case err == nil && page.Continue == "":
			return page.ResourceVersion, nil
		case err == nil:
			token, try, begun = page.Continue, 0, true
		case begun && !resumable && isBlip(err):
			return fail(fmt.Errorf("%w: %w", ErrStartOver, err))
		case !mayRetry(ctx, try, err):
			return fail(err)
		default:
			try++
		}
	}
}

// readPage decodes one object at a time, so that a page of large objects is never in memory whole.
// A page may take any time, as long as objects keep coming.
func readPage(ctx context.Context, kind ident.Kind, request *rest.Request, visit func(*object.Raw)) (page metav1.ListMeta, err error) {
	patience := requestTimeout
	if !object.BuiltIn(kind) {
		patience = customPatience
	}
	ctx, cancel := Patient(ctx, patience)
	defer cancel()

	body, err := request.Stream(ctx)
	if err == nil {
		defer body.Close()
		page, err = decodeList(body, visit)
	}
	if err != nil {
		return page, cmp.Or(context.Cause(ctx), err)
	}
	return page, nil
}

// items is a list's field of that name. It hands on each object, and keeps none.
type items struct {
	visit func(*object.Raw)
	found bool
}

// UnmarshalJSONFrom reads a list of objects, or null.
func (i *items) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	i.found = true
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() == 'n' {
		return err
	}
	for decoder.PeekKind() != ']' {
		raw := &object.Raw{}
		if err := json.UnmarshalDecode(decoder, raw); err != nil {
			return err
		}
		i.visit(raw)
	}
	_, err := decoder.ReadToken()
	return err
}

func decodeList(body io.Reader, visit func(*object.Raw)) (metav1.ListMeta, error) {
	list := struct {
		Metadata metav1.ListMeta
		Items    items
	}{Items: items{visit: visit}}
	err := json.UnmarshalRead(body, &list, object.Lenient)
	if err == nil && !list.Items.found {
		err = errNoList
	}
	return list.Metadata, err
}

// Watch gives no error if the API server ended the watch, as it does from time to time.
func (c *Client) Watch(ctx context.Context, r object.Resource, version string, visit func(*object.Raw, bool)) (string, error) {
	fail := func(err error) (string, error) {
		return version, &Error{Verb: "watch", Object: r.Kind.Object("", ""), Err: err}
	}
	// A server that hangs would never end the watch, and its kind would seem current for ever.
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+requestTimeout)
	defer cancel()
	body, err := c.request(http.MethodGet, r, ident.Object{}, accept(r.Kind, metadata)).
		Param("watch", "true").Param("resourceVersion", version).Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(watchSeconds)).Stream(ctx)
	if err != nil {
		return fail(err)
	}
	defer body.Close()
	for decoder := jsontext.NewDecoder(body, object.Lenient); ; {
		var event struct {
			Type   watch.EventType
			Object struct {
				object.Raw
				// Code and Message are those of an error. In a custom resource they can be anything.
				Code, Message any
			}
		}
		switch err := json.UnmarshalDecode(decoder, &event); {
		case errors.Is(err, io.EOF):
			return version, nil
		case err != nil:
			return fail(err)
		case event.Type == watch.Error:
			return fail(watchError(object.Body{"code": event.Object.Code, "message": event.Object.Message}))
		case event.Type != watch.Bookmark:
			visit(&event.Object.Raw, event.Type == watch.Deleted)
		}
		version = event.Object.Metadata.ResourceVersion
	}
}

func watchError(status object.Body) error {
	code, message := status.Number("code"), status.Text("message")
	if code == http.StatusGone {
		return apierrors.NewResourceExpired(message)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: int32(code), Message: message}}
}

// Get reads one object whole.
func (c *Client) Get(ctx context.Context, r object.Resource, id ident.Object) (*object.Raw, error) {
	raw, err := send(ctx, "get", id, func() *rest.Request { return c.request(http.MethodGet, r, id, whole) })
	if errors.Is(err, ErrGone) {
		return nil, nil
	}
	return raw, err
}

// LatestWarning reads an object's Warning events.
func (c *Client) LatestWarning(ctx context.Context, o *object.Object) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	events := object.Resource{Kind: object.Event, Version: "v1", Plural: "events", Namespaced: true}
	data, err := c.request(http.MethodGet, events, object.Event.Object(o.ID.Namespace, ""), whole).
		Param("fieldSelector", "type=Warning,involvedObject.uid="+string(o.UID)).DoRaw(ctx)
	var list corev1.EventList
	if err != nil || json.Unmarshal(data, &list, object.Lenient) != nil || len(list.Items) == 0 {
		return ""
	}
	latest := slices.MaxFunc(list.Items, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return report.Clip(latest.Reason+": "+latest.Message, report.MaxText)
}

func lastSeen(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}
