package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const patience = 2 * time.Minute

// testServer is a running broker.
type testServer interface {
	URL() string
	Close()
}

type natsServer struct{ *natstest.Server }

func (s natsServer) Close() { _ = s.Server.Close() }

// brokers start a server each.
var brokers = map[string]func() (testServer, error){
	"nats": func() (testServer, error) {
		s, err := natstest.Start()
		return natsServer{s}, err
	},
	"kafka": func() (testServer, error) { return kafkatest.Start(kafkatest.Options{Partitions: 1}) },
	"mqtt":  func() (testServer, error) { return mqtttest.Start() },
	"amqp":  func() (testServer, error) { return amqptest.Start() },
	"redis": func() (testServer, error) { return redistest.Start() },
}

// TestBrokers runs testdata/broker/*.txtar, each with a broker of its own at $URL and the
// files of testdata/broker/shop. The installed brokers run only where $EVGEN_SERVERS is set.
func TestBrokers(t *testing.T) {
	for _, name := range []string{"nats", "kafka", "mqtt", "amqp", "redis"} {
		t.Run(name, func(t *testing.T) {
			if installed := name != "nats" && name != "kafka"; installed && os.Getenv("EVGEN_SERVERS")+os.Getenv("CI") == "" {
				amqptest.Require(t, fmt.Errorf("an installed %s broker: %w; set EVGEN_SERVERS", name, exec.ErrNotFound))
			}
			testscript.Run(t, testscript.Params{
				Dir:       filepath.Join("testdata", "broker"),
				Condition: func(cond string) (bool, error) { return cond == name, nil },
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"exits": exits, "watch": watch, "watched": watched, "consumer": consumer, "consumed": consumed, "registry": registry,
					"inventory": inventory, "until": until,
					"mock": startMock, "mocked": mocked, "interrupt": interrupt, "outage": outage, "expand": expand, "reader": reader,
				},
				Setup: func(env *testscript.Env) error {
					server, err := brokers[name]()
					if err != nil {
						return err
					}
					env.Defer(server.Close)
					env.Setenv("URL", server.URL())
					env.Values[scene{}] = &stage{server: server, consumers: map[string]chan string{}}
					return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "broker", "shop")))
				},
			})
		})
	}
}

type scene struct{}

// stage is what a script has running.
type stage struct {
	server    testServer
	tails     []func() (stdout string, code int)
	consumers map[string]chan string
	mock      *exec.Cmd
}

func stageOf(ts *testscript.TestScript) *stage { return ts.Value(scene{}).(*stage) }

// watch is the script command "watch ARGS...". It starts evgen tail, and returns once that is watching.
func watch(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ts.Defer(cancel)
	var stdout bytes.Buffer
	cmd := exec.CommandContext(ctx, "evgen", append([]string{"tail", "--url", ts.Getenv("URL")}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Env = ts.MkAbs("."), &stdout, []string{"GOCOVERDIR=" + ts.Getenv("GOCOVERDIR")}
	pipe, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	stderr := bufio.NewReader(pipe)
	if line, _ := stderr.ReadString('\n'); !strings.HasPrefix(line, "watching") {
		ts.Fatalf("tail said %q", line)
	}
	stageOf(ts).tails = append(stageOf(ts).tails, func() (string, int) {
		rest, _ := io.ReadAll(stderr)
		for line := range strings.Lines(string(rest)) {
			// A reader is told where the owner's settings are not its document's.
			if !strings.Contains(line, "differs from the document") {
				ts.Fatalf("tail said %q", line)
			}
		}
		_ = cmd.Wait() // the exit code tells
		return stdout.String(), cmd.ProcessState.ExitCode()
	})
}

// watched is "watched CODE". It waits for the oldest tail to exit with CODE, and prints its output.
func watched(ts *testscript.TestScript, _ bool, args []string) {
	s := stageOf(ts)
	stdout, code := s.tails[0]()
	s.tails = s.tails[1:]
	fmt.Fprint(ts.Stdout(), stdout)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// consumer is "consumer SPEC CHANNEL GROUP [ADDRESS]". It starts an application, whose handler
// refuses every event while the file GROUP.broken exists.
func consumer(ts *testscript.TestScript, _ bool, args []string) {
	ctx, group, server := context.Background(), args[2], bus.URL(ts.Getenv("URL"))
	var diags diag.List
	doc := live.Load(ts.MkAbs(args[0]), spec.Options{}, &diags)
	ts.Check(diags.Err())
	channels, err := doc.Channels(server, strings.Join(args[3:], ""), args[1])
	ts.Check(err)
	keys, err := crypto.Load(ctx, crypto.File(ts.MkAbs("keys")))
	ts.Check(err)

	outcomes := make(chan string, 4096)
	stageOf(ts).consumers[group] = outcomes
	b, err := bus.Connect(ctx, channels[0].Document(), server, bus.WithKeys(keys), bus.WithLogger(slog.New(letterLog{outcomes: outcomes})))
	ts.Check(err)
	ts.Defer(func() { ts.Check(b.Close(ctx)) })
	broken := ts.MkAbs(group + ".broken")
	handle := bus.OnAction("", "", func(_ context.Context, e *bus.RawEvent, _ any) error {
		if _, err := os.Stat(broken); err == nil {
			return bus.Permanent(errors.New("the \x1b[31mmailer\x1b[0m is down"))
		}
		outcomes <- fmt.Sprintf("handled %s %s", e.ID, e.Payload)
		return nil
	})
	_, err = b.Subscribe(ctx, bus.Subscribe(&bus.Operation{Name: group, Channel: &channels[0].Channel}, []bus.Handler{handle}, bus.Group(group)))
	ts.Check(err)
}

// letterLog tells of each dead letter, which the bus logs once the broker has it.
type letterLog struct {
	slog.Handler
	outcomes chan<- string
}

func (letterLog) Enabled(context.Context, slog.Level) bool { return true }
func (l letterLog) WithAttrs([]slog.Attr) slog.Handler     { return l }

func (l letterLog) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "is a dead letter") {
		l.outcomes <- "dead"
	}
	return nil
}

// consumed is "consumed GROUP N". It prints what became of the group's next N events.
func consumed(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	for i := range n {
		select {
		case outcome := <-stageOf(ts).consumers[args[0]]:
			fmt.Fprintln(ts.Stdout(), outcome)
		case <-time.After(patience):
			ts.Fatalf("only %d events came", i)
		}
	}
}

// until is "until TEXT ARGS...". It runs evgen until its output holds the text.
func until(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		ts.Check(ts.Exec("evgen", args[1:]...))
		if strings.Contains(ts.ReadFile("stdout"), args[0]) {
			return
		}
	}
	ts.Fatalf("evgen never printed %s", args[0])
}

// registry starts a schema registry at $REGISTRY.
func registry(ts *testscript.TestScript, _ bool, _ []string) {
	r := srfake.New()
	ts.Defer(r.Close)
	ts.Setenv("REGISTRY", r.URL())
}
