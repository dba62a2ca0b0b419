package interop_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/internal/overlay"
	// Importing the providers makes a change to one void this test's cached result.
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	_ "github.com/evgen-dev/evgen/runtime/provider/websocket"
)

const corpus = "../../../shared/corpus"

// public lists the documents of the corpus that are run, by the name of their package.
var public = map[string]string{
	"lights":       "asyncapi__spec__v3-streetlights-mqtt/*.yml",
	"lights2":      "asyncapi__spec__v2-streetlights-mqtt/*.yml",
	"rpcclient":    "asyncapi__spec__v3-rpc-client/*.yml",
	"rpcserver":    "asyncapi__spec__v3-rpc-server/*.yml",
	"kraken":       "asyncapi__spec__v3-kraken-websocket-request-reply-multiple-channels/*.yml",
	"krakenfilter": "asyncapi__spec__v3-kraken-websocket-request-reply-message-filter-in-reply/*.yml",
	"gemini":       "asyncapi__spec__v3-websocket-gemini/*.yml",
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestGeneratedCode(t *testing.T) {
	packages := overlay.Overlay{}
	packages.Generate(t, "plant", "testdata/plant.asyncapi.yaml")
	var flags []string
	if _, err := os.Stat(corpus); err == nil {
		for name, pattern := range public {
			packages.Generate(t, name, must(filepath.Glob(filepath.Join(corpus, pattern)))[0])
		}
		flags = []string{"-tags", "corpus"}
	} else {
		t.Run("public documents", func(t *testing.T) { t.Skip("there is no corpus at", corpus) })
	}
	if strings.Contains(packages.Test(t, flags...), "--- SKIP") {
		t.Skip("a program is missing; the output above says how to get it")
	}
}
