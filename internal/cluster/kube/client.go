// Package kube reads and changes objects of any kind, and tells "gone" apart from "could not see".
// It knows nothing of Helm releases. It imports client-go, ident and report.
package kube

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	// requestTimeout outlasts the slowest webhook, whose failure is a better message than our timeout.
	requestTimeout = 35 * time.Second
	parallelism    = 8
)

// blips are the pauses between quick tries at one request. Longer outages are the engine's to wait out.
var blips = []time.Duration{25 * time.Millisecond, 150 * time.Millisecond}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	full    dynamic.Interface
	meta    metadata.Interface
	catalog *catalogCache
}

// New makes a client. It sends nothing yet.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the server's priority and fairness does the limiting, with 429s that are retried
	config.UserAgent = "helm-teardown"
	config.WarningHandler = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{}
	if c.full, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if c.meta, err = metadata.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	groups, err := discovery.NewDiscoveryClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	c.catalog = &catalogCache{discovery: groups, turn: make(chan struct{}, 1)}
	return c, nil
}

// call makes a request that is safe to repeat, and rides out a blip.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for try := 0; ; try++ {
		bounded, cancel := context.WithTimeout(ctx, requestTimeout)
		result, err := request(bounded)
		timedOut := bounded.Err() != nil
		cancel()
		if err == nil || timedOut || try == len(blips) || !isBlip(err) || !Sleep(ctx, blips[try]) {
			return result, err
		}
	}
}

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Each calls do for every item, a few at a time. It tries them all, and returns the error of the first in order.
func Each[T any](items []T, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = do(i, item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
