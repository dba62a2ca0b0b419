package daemon

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// verdict records what Require does to a test.
type verdict struct {
	testing.TB
	first string
}

func (v *verdict) note(what string) {
	if v.first == "" {
		v.first = what
	}
}

func (v *verdict) Skip(...any)  { v.note("skip") }
func (v *verdict) Fatal(...any) { v.note("fail") }

func TestMissingProgram(t *testing.T) {
	_, err := Find("some-broker", filepath.Join(t.TempDir(), "broker"))
	if err == nil || !strings.Contains(err.Error(), "apt-get install some-broker") {
		t.Fatalf("got %v", err)
	}
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		if Require(v, err); v.first != want {
			t.Errorf("with CI=%q: got %q, want %s", ci, v.first, want)
		}
	}
}

func TestServerThatHangsUpIsNotReady(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Require(t, err)
	defer l.Close()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	if _, port, _ := net.SplitHostPort(l.Addr().String()); answers(port, "hello") {
		t.Error("it passed for ready")
	}
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	_, noShell := exec.LookPath("sh")
	Require(t, noShell)
	ports, err := FreePorts(1)
	Require(t, err)
	_, err = Start(exec.Command("sh", "-c", "echo bad setting"), filepath.Join(t.TempDir(), "log"), ports[0], "")
	if err == nil || !strings.Contains(err.Error(), "bad setting") {
		t.Errorf("got %v", err)
	}
}
