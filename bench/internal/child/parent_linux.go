package child

import (
	"os/exec"
	"syscall"
)

// dieWithParent also ends a child that is frozen, and so cannot notice the end of its input.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
