package kube

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// trickle takes a second for each read.
type trickle struct{ io.Reader }

func (t trickle) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return t.Reader.Read(p)
}

func TestAnAnswerThatIsStillArrivingIsNotCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer, cancelOuter := Patient(t.Context(), 2*time.Second)
		defer cancelOuter()
		ctx, cancel := Patient(outer, time.Minute)
		defer cancel()
		slow := transportFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{Body: io.NopCloser(trickle{iotest.OneByteReader(strings.NewReader("a long record"))})}, nil
		})

		response, err := listening{slow}.RoundTrip(new(http.Request).WithContext(ctx))
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)

		require.NoError(t, err)
		require.NoError(t, ctx.Err())
		time.Sleep(3 * time.Second)
		assert.Equal(t, context.DeadlineExceeded, context.Cause(ctx))
	})
}

func TestARequestEndsWithItsContextThoughItsLoginHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		hanging := transportFunc(func(*http.Request) (*http.Response, error) {
			<-t.Context().Done()
			return nil, io.EOF
		})

		_, err := abandoning{hanging}.RoundTrip(new(http.Request).WithContext(ctx)) //nolint:bodyclose // there is none

		assert.Equal(t, context.DeadlineExceeded, err)
	})
}
