//go:build !linux

package host

import "syscall"

// Only Linux can kill a child when its parent dies. Elsewhere the rig relies on Stop.
func endWithParent(*syscall.SysProcAttr) {}
