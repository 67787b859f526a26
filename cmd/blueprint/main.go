//go:build wasip1

// Command blueprint is package blueprint as a WebAssembly library, for the npm package. Build it with -buildmode=c-shared.
package main

import (
	"runtime/debug"
	"unsafe"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// readRequest has the host copy its request to this address.
//
//go:wasmimport host readRequest
func readRequest(to unsafe.Pointer)

//go:wasmimport host writeAnswer
func writeAnswer(from unsafe.Pointer, size uint32)

//go:wasmexport call
func call(size uint32) {
	request := make([]byte, size)
	readRequest(unsafe.Pointer(&request[0]))
	answer := blueprint.Call(request)
	writeAnswer(unsafe.Pointer(&answer[0]), uint32(len(answer)))
}

// The calls are few and short, so memory matters less than the collector's time.
func init() { debug.SetGCPercent(1000) }

func main() {}
