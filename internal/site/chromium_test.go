package site_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// chromium is a tab of a headless browser, driven by the DevTools protocol over a pair of pipes.
type chromium struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// requests has the URLs that pages asked for, and complaints their exceptions and the browser's errors about them.
	requests, complaints []string
}

type params = map[string]any

const browserPatience = 3 * time.Minute

func startChromium(t *testing.T) *chromium {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is missing; install it, on Debian with `apt-get install chromium`")
	}
	check(t, err)
	if runtime.GOOS == "windows" {
		t.Skip("a child process cannot inherit pipes on Windows")
	}
	commandsIn, commands, err := os.Pipe()
	check(t, err)
	replies, repliesOut, err := os.Pipe()
	check(t, err)
	check(t, replies.SetReadDeadline(time.Now().Add(2*browserPatience)))
	profile, err := os.MkdirTemp("", "chromium")
	check(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--no-sandbox", // which root needs
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	cmd.ExtraFiles = []*os.File{commandsIn, repliesOut}
	check(t, cmd.Start())
	commandsIn.Close()
	repliesOut.Close()
	t.Cleanup(func() {
		commands.Close() // which ends the browser
		kill := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		kill.Stop()
		replies.Close()
		os.RemoveAll(profile) // its helpers may still write there, which would fail the removal of a t.TempDir
	})

	c := &chromium{t: t, commands: commands, replies: bufio.NewReader(replies)}
	var ids struct{ TargetID, SessionID string }
	check(t, json.Unmarshal(c.must("Target.createTarget", params{"url": "about:blank"}), &ids))
	check(t, json.Unmarshal(c.must("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}), &ids))
	c.session = ids.SessionID
	for _, domain := range []string{"Network", "Runtime", "Log"} {
		c.must(domain+".enable", params{})
	}
	return c
}

// call returns a command's result or its failure, and notes the events that come before it.
func (c *chromium) call(method string, arguments params) (result, failure json.RawMessage) {
	c.lastID++
	command := params{"id": c.lastID, "method": method, "params": arguments}
	if c.session != "" {
		command["sessionId"] = c.session
	}
	text, err := json.Marshal(command)
	check(c.t, err)
	_, err = c.commands.Write(append(text, 0))
	check(c.t, err)
	for {
		text, err := c.replies.ReadBytes(0)
		check(c.t, err)
		var reply struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Level string }
			}
		}
		check(c.t, json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.ID == c.lastID:
			return reply.Result, reply.Error
		case reply.Method == "Network.requestWillBeSent":
			c.requests = append(c.requests, reply.Params.Request.URL)
		case reply.Method == "Runtime.exceptionThrown", reply.Params.Entry.Level == "error":
			c.complaints = append(c.complaints, string(text))
		}
	}
}

func (c *chromium) must(method string, arguments params) json.RawMessage {
	c.t.Helper()
	result, failure := c.call(method, arguments)
	if failure != nil {
		c.t.Fatalf("%s: %s", method, failure)
	}
	return result
}

// await waits until a JavaScript expression is true. It may fail meanwhile, as it does while a page loads.
func (c *chromium) await(expression string) {
	c.t.Helper()
	var result json.RawMessage
	for start := time.Now(); time.Since(start) < browserPatience; time.Sleep(50 * time.Millisecond) {
		result, _ = c.call("Runtime.evaluate", params{"expression": "Boolean(" + expression + ")"})
		var evaluated struct{ Result struct{ Value bool } }
		if json.Unmarshal(result, &evaluated) == nil && evaluated.Result.Value {
			return
		}
	}
	c.t.Fatalf("%s never became true: %s %q", expression, result, c.complaints)
}

func (c *chromium) open(url string) {
	c.t.Helper()
	c.must("Page.navigate", params{"url": url})
	quoted, err := json.Marshal(url)
	check(c.t, err)
	c.await(`location.href === ` + string(quoted) + ` && document.readyState === "complete"`)
}

// press presses keys, which are named as "Enter" is or else are one character.
func (c *chromium) press(keys ...string) {
	for _, key := range keys {
		down := params{"type": "keyDown", "key": key}
		if len(key) == 1 {
			down["text"] = key
		}
		c.must("Input.dispatchKeyEvent", down)
	}
}
