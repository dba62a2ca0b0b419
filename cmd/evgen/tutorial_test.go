package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// workspace is a user's module. It has this module's requirements and the evgen under test, so it needs no network.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T, module string) workspace {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	w := workspace{t, t.TempDir()}
	repo, err := filepath.Abs("../..")
	w.must(err)
	w.sh(fmt.Sprintf(`cp %[1]q/go.mod %[1]q/go.sum . && go mod edit -module %[2]s -droptool %[3]s/cmd/evgen -require %[3]s@v0.0.0 -replace %[3]s=%[1]q`,
		repo, module, "github.com/evgen-dev/evgen"))
	return w
}

func (w workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workspace) try(script string) (string, error) {
	cmd := exec.CommandContext(w.Context(), "sh", "-ec", script)
	cmd.Dir = w.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (w workspace) sh(script string) {
	w.Helper()
	if out, err := w.try(script); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (w workspace) edit(file, from, to string) {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, file))
	if w.must(err); bytes.Count(text, []byte(from)) != 1 {
		w.Fatalf("%s does not hold this once:\n%s", file, from)
	}
	w.must(os.WriteFile(filepath.Join(w.dir, file), bytes.Replace(text, []byte(from), []byte(to), 1), 0o666))
}

// patch applies a diff block of the tutorial.
func (w workspace) patch(diff string) {
	head, lines, _ := strings.Cut(diff, "\n")
	var from, to string
	for line := range strings.Lines(lines) {
		if line[0] != '+' {
			from += line[1:]
		}
		if line[0] != '-' {
			to += line[1:]
		}
	}
	w.edit(strings.TrimPrefix(head, "--- "), from, to)
}

// serve starts the service, whose output goes to service.log, and returns what stops it.
func (w workspace) serve() (stop func()) {
	w.sh("go build -o service . && : > service.log")
	cmd := exec.CommandContext(w.Context(), "sh", "-c", "exec ./service > service.log 2>&1")
	cmd.Dir = w.dir
	w.must(cmd.Start())
	return func() {
		w.must(cmd.Process.Signal(os.Interrupt))
		w.must(cmd.Wait())
	}
}

// expect waits for a text block, in which ... stands for anything. Only the script's last command is run again.
func (w workspace) expect(script, want string) {
	pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), ` \.\.\. `, ".*"))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		out, _ := w.try(script)
		if pattern.MatchString(out) {
			return
		}
		if time.Now().After(deadline) {
			w.Fatalf("%s\nprints\n%s\nwant\n%s", script, out, want)
		}
		script = script[strings.LastIndexByte(script, '\n')+1:]
	}
}

var block = regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")

// TestTutorial follows the page, but for installing evgen and NATS.
func TestTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	w := newWorkspace(t, "example.com/billing")
	w.must(err)
	steps, _, _ := strings.Cut(string(page), "\n## Other ways to install")
	stop := func() {}
	const defaultHost = "127.0.0.1:4222"
	host := defaultHost
	for _, m := range block.FindAllStringSubmatch(steps, -1)[1:] {
		file, language, text, want := m[1], m[2], m[3], m[4]
		script := strings.NewReplacer("go tool evgen", "evgen", " && go mod tidy", "", defaultHost, host).Replace(strings.TrimSpace(text))
		switch {
		case language == "go", language == "yaml":
			w.must(os.WriteFile(filepath.Join(w.dir, file), []byte(text), 0o666))
		case language == "diff":
			w.patch(text)
		case strings.Contains(script, "evgen-broker"):
			host = strings.TrimPrefix(natstest.Run(t).URL(), "nats://")
			w.edit("asyncapi.yaml", defaultHost, host)
			w.sh("go generate ./...")
		case script == "go run .":
			stop()
			stop = w.serve()
			w.expect("cat service.log", want)
		case want != "":
			w.expect(script, want)
		default:
			w.sh(script)
		}
	}
	stop()
	w.sh("grep -q cents=750 service.log")
}

// TestNewServicesPass starts a service from each document in testdata/init.
func TestNewServicesPass(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "example.com/shop")
	w.must(os.CopyFS(w.dir, os.DirFS("testdata/init")))
	w.sh(`for document in *.yaml; do evgen init "$document" --dir "${document%.yaml}"; done
		grep -q 'kit.Deliver(payload' requests/handlers_test.go
		go generate ./...
		test -z "$(gofmt -l .)"
		go test ./...`)
}
