// Command helm-teardown plans and runs ordered Helm teardowns, and looks after those of a stack.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"

	"github.com/helmteardown/helm-teardown/internal/cli"
)

// version is set by release builds. Others take the module's.
var version string

func main() {
	// What the libraries and the functions' code would log is in the output already.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	klog.SetSlogLogger(slog.Default())

	signal.Ignore(syscall.SIGPIPE) // `run | head` must not end a teardown midway
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(cli.Main(ctx, version, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
