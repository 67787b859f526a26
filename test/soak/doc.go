// Package soak holds the seeded fault campaign. It kills the worker, or fails its request, at each
// mutating call of a teardown in turn, among other faults, and judges the outcome from the cluster alone.
//
// `go test` runs a sample, and `make soak` the whole campaign. One run is repeated with -first N -runs 1.
package soak
