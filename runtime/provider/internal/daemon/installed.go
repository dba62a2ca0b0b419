package daemon

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Installed returns the directory into which .ci/servers/name has installed a server.
// Such servers are slow, so they are used only where EVGEN_SERVERS is set. The
// error wraps [exec.ErrNotFound], on which [Require] skips.
func Installed(name string) (string, error) {
	root := os.Getenv("EVGEN_SERVERS")
	if root == "" {
		return "", fmt.Errorf("%s: %w; set EVGEN_SERVERS to a directory and run .ci/servers/%[1]s", name, exec.ErrNotFound)
	}
	dir := filepath.Join(root, name)
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("%s: %w; run .ci/servers/%s", dir, exec.ErrNotFound, name)
	}
	return filepath.Abs(dir)
}
