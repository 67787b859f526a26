// Package controllers tests the teardown against real controllers: the AWS Load Balancer Controller, Karpenter with
// its kwok provider, and Flux. The module in ./programs pins them. `make test-controllers` builds them and runs the
// tests, which have the build tag "controllers".
//
// A test judges what is left in Kubernetes and in AWS, and not how the teardown got there.
package controllers
