package podrig

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// isolatedTest is set for the process that Isolate starts.
const isolatedTest = "HELM_TEARDOWN_ISOLATED_TEST"

// Isolated reports whether this process is one that Isolate started.
func Isolated() bool { return os.Getenv(isolatedTest) != "" }

// Isolate runs a top-level test's body in a new process, whose network namespace has only the loopback interface.
// Real controllers listen on every address, at fixed ports. There they can reach nothing outside, nor meet another test's.
func Isolate(t *testing.T, body func()) {
	t.Helper()
	if Isolated() {
		require.NoError(t, startLoopback())
		body()
		return
	}
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	if deadline, ok := t.Deadline(); ok { // the child has to time out first, or its output would be lost
		cmd.Args = append(cmd.Args, fmt.Sprint("-test.timeout=", time.Until(deadline)*9/10))
	}
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedTest+"=1"), &output, &output
	// In a user namespace of its own, any user may set up the network and call chroot.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	child, err := host.Start(cmd)
	require.NoError(t, err, noNamespace)
	err = child.Wait()
	t.Log(output.String())
	require.NoError(t, err)
	if !bytes.Contains(output.Bytes(), []byte("--- PASS: "+t.Name())) {
		t.Fatal("the test was skipped, or did not run")
	}
}

const noNamespace = "This machine cannot make a user and network namespace, and real controllers run only in one. " +
	"`unshare --map-root-user --net true` has to work. A container's seccomp profile may forbid it, and so may the sysctls " +
	"user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns."

// startLoopback brings the interface up, and gives it every pod's address: an EndpointSlice may not hold 127.0.0.1.
func startLoopback() error {
	if interfaces, err := net.Interfaces(); err != nil {
		return err
	} else if up := countUp(interfaces); up > 0 {
		return fmt.Errorf("this is not a new network namespace: %d interfaces are up", up)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)

	// These fail only for a name that is too long, or an address that is not IPv4.
	up, _ := unix.NewIfreq("lo")
	address, _ := unix.NewIfreq("lo:pods")
	mask, _ := unix.NewIfreq("lo:pods")
	up.SetUint16(unix.IFF_UP)
	_ = address.SetInet4Addr(kuberig.PodRange.Addr().Next().AsSlice())
	_ = mask.SetInet4Addr(net.CIDRMask(kuberig.PodRange.Bits(), 32))

	for _, call := range []struct {
		request uint
		with    *unix.Ifreq
	}{{unix.SIOCSIFFLAGS, up}, {unix.SIOCSIFADDR, address}, {unix.SIOCSIFNETMASK, mask}} {
		if err := unix.IoctlIfreq(socket, call.request, call.with); err != nil {
			return fmt.Errorf("set up loopback: %w. %s", err, noNamespace)
		}
	}
	return nil
}

func countUp(interfaces []net.Interface) (up int) {
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 {
			up++
		}
	}
	return up
}
