package peers_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/evgen-dev/evgen/golden/internal/overlay"
	// Importing these makes a change to one void this test's cached result.
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
	_ "github.com/evgen-dev/evgen/runtime/provider/redis"
)

// installed returns the folder of the peers' libraries, or ends the test if something that they need is missing.
func installed(t *testing.T) string {
	stop := t.Skipf
	if os.Getenv("CI") != "" {
		stop = t.Fatalf
	}
	root := os.Getenv("EVGEN_SERVERS")
	for _, name := range []string{"peers", "kafka", "rabbitmq"} {
		if _, err := os.Stat(filepath.Join(root, name)); root == "" || err != nil {
			stop("%s is not installed; set EVGEN_SERVERS to a directory and run .ci/servers/%[1]s", name)
		}
	}
	if _, err := exec.LookPath("protoc"); err != nil {
		stop("protoc is missing; on Debian: apt-get install protobuf-compiler libprotobuf-dev")
	}
	return filepath.Join(root, "peers")
}

func TestPeers(t *testing.T) {
	python := filepath.Join(installed(t), "venv/bin/python")
	packages := overlay.Overlay{}
	packages.Generate(t, "bare", "testdata/bare.yaml")
	packages.Generate(t, "framed", "testdata/framed.yaml")
	for _, broker := range []string{"nats", "kafka", "rabbit", "streams", "pubsub"} {
		for _, version := range []string{"2.6.0", "3.0.0"} {
			cmd := exec.CommandContext(t.Context(), python, "testdata/desk.py", broker, "document", version)
			cmd.Stderr = t.Output()
			document, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			packages.Generate(t, broker+version[:1], overlay.Write(t, "desk.json", document))
		}
	}
	packages.Test(t)
}
