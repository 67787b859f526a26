// Package garig stands in for Global Accelerator, which moto lacks, at the level of its wire protocol.
// It serves one accelerator with one endpoint group, and imports only the standard library.
package garig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Service is the name under which requests are signed.
const Service = "globalaccelerator"

// The ARNs that exist. Any other is not found.
const (
	AcceleratorArn   = "arn:aws:globalaccelerator::123456789012:accelerator/0a1b2c3d-0000-4000-8000-000000000000"
	EndpointGroupArn = AcceleratorArn + "/listener/0123abcd/endpoint-group/0123456789ab"
)

const (
	targetPrefix = "GlobalAccelerator_V20180706."
	maxRemoved   = 10
)

// Accelerator is an http.Handler. Its methods are safe for concurrent use.
type Accelerator struct {
	mu        sync.Mutex
	endpoints []string
	// A change spreads by looks, not by the clock, so that tests need no timing.
	looksPerChange, looksLeft int
}

// New makes an accelerator that, after each removal, answers IN_PROGRESS to so many looks.
func New(looks int, endpoints ...string) *Accelerator {
	return &Accelerator{looksPerChange: looks, endpoints: slices.Clone(endpoints)}
}

// Add registers endpoints.
func (a *Accelerator) Add(endpoints ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.endpoints = append(a.endpoints, endpoints...)
}

// Endpoints lists what is registered.
func (a *Accelerator) Endpoints() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.endpoints)
}

// Drained reports whether the group is empty and the accelerator DEPLOYED, so that a load balancer may go.
func (a *Accelerator) Drained() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.endpoints) == 0 && a.looksLeft == 0
}

type object = map[string]any

type endpoint struct {
	ID string `json:"EndpointId"`
}

type request struct {
	AcceleratorArn, EndpointGroupArn string
	EndpointIdentifiers              []endpoint
}

func (a *Accelerator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var (
		in  request
		out object
	)
	switch {
	case !strings.Contains(r.Header.Get("Authorization"), "/us-west-2/"+Service+"/"):
		out = fault("InvalidSignatureException", "the API is served in us-west-2 only")
	case json.NewDecoder(r.Body).Decode(&in) != nil:
		out = fault("SerializationException", "the body is not JSON")
	default:
		out = a.answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), targetPrefix), in)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if out["__type"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(out) // a client that has gone needs no answer
}

func (a *Accelerator) answer(operation string, in request) object {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch operation {
	case "DescribeAccelerator":
		if in.AcceleratorArn != AcceleratorArn {
			return fault("AcceleratorNotFoundException", in.AcceleratorArn)
		}
		status := "DEPLOYED"
		if a.looksLeft > 0 {
			status, a.looksLeft = "IN_PROGRESS", a.looksLeft-1
		}
		return object{"Accelerator": object{"AcceleratorArn": AcceleratorArn, "Status": status}}
	case "DescribeEndpointGroup", "RemoveEndpoints":
		if in.EndpointGroupArn != EndpointGroupArn {
			return fault("EndpointGroupNotFoundException", in.EndpointGroupArn)
		}
		if operation == "RemoveEndpoints" {
			return a.remove(in.EndpointIdentifiers)
		}
		described := make([]endpoint, len(a.endpoints))
		for i, id := range a.endpoints {
			described[i].ID = id
		}
		return object{"EndpointGroup": object{"EndpointGroupArn": EndpointGroupArn, "EndpointDescriptions": described}}
	}
	return fault("UnknownOperationException", operation)
}

func (a *Accelerator) remove(endpoints []endpoint) object {
	if len(endpoints) == 0 || len(endpoints) > maxRemoved {
		return fault("InvalidArgumentException", fmt.Sprintf("give from 1 to %d endpoints", maxRemoved))
	}
	for _, e := range endpoints {
		if !slices.Contains(a.endpoints, e.ID) {
			return fault("EndpointNotFoundException", e.ID)
		}
	}
	a.endpoints = slices.DeleteFunc(a.endpoints, func(id string) bool { return slices.Contains(endpoints, endpoint{id}) })
	a.looksLeft = a.looksPerChange
	return object{}
}

func fault(code, message string) object { return object{"__type": code, "Message": message} }
