package host

import "syscall"

func endWithParent(child *syscall.SysProcAttr) { child.Pdeathsig = syscall.SIGKILL }
