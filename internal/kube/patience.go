package kube

import (
	"context"
	"io"
	"net/http"
	"time"
)

// heardKey finds, in a request's context, the function to call whenever part of its answer arrives.
type heardKey struct{}

// Listen gives a context whose requests call a function whenever part of an answer arrives.
func Listen(ctx context.Context, heard func()) context.Context {
	outer, _ := ctx.Value(heardKey{}).(func())
	return context.WithValue(ctx, heardKey{}, func() {
		heard()
		if outer != nil {
			outer()
		}
	})
}

// Patient gives a context that ends once its request has received nothing for a while. An answer that is still
// arriving is never cut off, however slow the link is. The context's cause is then context.DeadlineExceeded.
func Patient(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	return Listen(ctx, func() { silence.Reset(patience) }), func() {
		silence.Stop()
		cancel(nil)
	}
}

// listening tells a patient context of each part of an answer.
type listening struct{ http.RoundTripper }

func (l listening) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(request)
	if heard, ok := request.Context().Value(heardKey{}).(func()); ok && err == nil {
		response.Body = heardBody{response.Body, heard}
	}
	return response, err
}

type heardBody struct {
	io.ReadCloser
	heard func()
}

func (b heardBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.heard()
	}
	return n, err
}

// abandoning stops waiting for a request once its context has ended. client-go itself would wait for a kubeconfig's
// exec plugin, however long that hangs.
type abandoning struct{ http.RoundTripper }

func (a abandoning) RoundTrip(request *http.Request) (*http.Response, error) {
	type answer struct {
		response *http.Response
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		response, err := a.RoundTripper.RoundTrip(request) //nolint:bodyclose // the caller closes it, or else the context's end does
		answered <- answer{response, err}
	}()
	select {
	case got := <-answered:
		return got.response, got.err
	case <-request.Context().Done():
		return nil, context.Cause(request.Context())
	}
}
