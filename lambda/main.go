// Command lambda is the one program behind every function. A function's Handler setting, which Lambda
// passes on as _HANDLER, chooses what it serves.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

func main() {
	name := os.Getenv("_HANDLER")
	run, ok := handlers[name]
	if !ok {
		fmt.Fprintf(os.Stderr, "The function's Handler is %q, which is not one of %v.\n", name, slices.Sorted(maps.Keys(handlers)))
		os.Exit(2)
	}
	run()
}
