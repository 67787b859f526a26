package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/cluster/object"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

const (
	pageSize = 1000
	// customPatience is how long the server of a custom kind may take to begin its answer. It is shorter than
	// requestTimeout, so that a group that never answers does not hold up a look at all the others.
	customPatience = 15 * time.Second
	// watchSeconds is how long one watch lasts before it is renewed.
	watchSeconds = 600
)

// List reads every page. If the API server has forgotten the first page's version by the time of a later
// one, it starts again, so visit may see an object twice.
func (c *Client) List(ctx context.Context, r object.Resource, visit func(*object.Raw)) (string, error) {
	var page metav1.ListMeta
	for try := 0; ; {
		request := c.request(http.MethodGet, r, ident.Object{}, accept(r.Kind, metadataList)).Param("limit", strconv.Itoa(pageSize))
		if page.Continue != "" {
			request = request.Param("continue", page.Continue)
		}
		next, err := readPage(ctx, r.Kind, request, visit)
		switch {
		case err == nil && next.Continue == "":
			return next.ResourceVersion, nil
		case err == nil:
			page = next
		case try == len(blips) || !isBlip(err) || !Sleep(ctx, blips[try]):
			return "", &Error{Verb: "list", Object: r.Kind.Object("", ""), Err: err}
		default:
			try++
			if apierrors.IsResourceExpired(err) {
				page.Continue = ""
			}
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()

	body, err := request.Stream(ctx)
	if err == nil {
		defer body.Close()
		page, err = decodeList(json.NewDecoder(body), func(raw *object.Raw) {
			silence.Reset(patience)
			visit(raw)
		})
	}
	if err != nil {
		return page, cmp.Or(context.Cause(ctx), err)
	}
	return page, nil
}

func decodeList(decoder *json.Decoder, visit func(*object.Raw)) (page metav1.ListMeta, err error) {
	if _, err := decoder.Token(); err != nil {
		return page, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "items":
			err = decodeItems(decoder, visit)
		case key == "metadata":
			err = decoder.Decode(&page)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return page, err
		}
	}
	_, err = decoder.Token() // without its closing brace the list was cut short
	return page, err
}

func decodeItems(decoder *json.Decoder, visit func(*object.Raw)) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	}
	for decoder.More() {
		raw := &object.Raw{}
		if err := decoder.Decode(raw); err != nil {
			return err
		}
		visit(raw)
	}
	_, err := decoder.Token()
	return err
}

// Watch gives no error if the API server ended the watch, as it does from time to time.
func (c *Client) Watch(ctx context.Context, r object.Resource, version string, visit func(*object.Raw, bool)) (string, error) {
	fail := func(err error) (string, error) {
		return version, &Error{Verb: "watch", Object: r.Kind.Object("", ""), Err: err}
	}
	body, err := c.request(http.MethodGet, r, ident.Object{}, accept(r.Kind, metadata)).
		Param("watch", "true").Param("resourceVersion", version).Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(watchSeconds)).Stream(ctx)
	if err != nil {
		return fail(err)
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType
			Object object.Raw
		}
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF):
			return version, nil
		case err != nil:
			return fail(err)
		case event.Type == watch.Error:
			return fail(apierrors.NewResourceExpired("the watch cannot go on from this version"))
		case event.Type != watch.Bookmark:
			visit(&event.Object, event.Type == watch.Deleted)
		}
		version = event.Object.Metadata.ResourceVersion
	}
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
	events := object.Resource{Kind: object.Event, Version: "v1", Plural: "events", Namespaced: true}
	data, err := c.request(http.MethodGet, events, object.Event.Object(o.ID.Namespace, ""), whole).
		Param("fieldSelector", "type=Warning,involvedObject.uid="+string(o.UID)).DoRaw(ctx)
	var list corev1.EventList
	if err != nil || json.Unmarshal(data, &list) != nil || len(list.Items) == 0 {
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
