//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// detachProcess runs process in a new session without a terminal, and kills its process group on cancellation.
func detachProcess(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}
