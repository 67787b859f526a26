package mirror

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// narrowLink takes 25 seconds over the record called large, and carries no other until then.
type narrowLink struct{ busy atomic.Bool }

func (l *narrowLink) RoundTrip(r *http.Request) (*http.Response, error) {
	body, writer := io.Pipe()
	go func() {
		if strings.HasSuffix(r.URL.Path, "/large") {
			for range 25 {
				time.Sleep(time.Second)
				_, _ = writer.Write([]byte(" "))
			}
			l.busy.Store(false)
		}
		for l.busy.Load() && r.Context().Err() == nil {
			time.Sleep(time.Second)
		}
		if r.Context().Err() == nil {
			_, _ = writer.Write([]byte("{}"))
		}
		_ = writer.CloseWithError(r.Context().Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body, Header: http.Header{"Content-Type": {"application/json"}}}, nil
}

func TestARecordThatOthersCrowdOutIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := &narrowLink{}
		link.busy.Store(true)
		api, err := kube.New(&rest.Config{Host: "http://127.0.0.1", Transport: link})
		require.NoError(t, err)
		m := &Mirror{api: api, life: t.Context()}
		secrets := object.Resource{Kind: object.Secret, Version: "v1", Plural: "secrets", Namespaced: true}

		for _, name := range []string{"large", "small"} {
			m.running.Go(func() {
				_, err := m.fetch(secrets, &object.Object{ID: object.Secret.Object("shop", name)})
				assert.NoError(t, err, name)
			})
		}
		m.running.Wait()
	})
}
