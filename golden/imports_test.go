package golden_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/evgen-dev/evgen/"

// The packages that a program pays for in size and in what it must keep up to date.
const (
	brokerClients = `nats-io|franz-go|amqp091|eclipse/paho|go-redis|/websocket$`
	schemaTools   = `yaml|jsonschema/|jennifer|cobra`
	optional      = `regexp2|/avro$|protobuf|opentelemetry|prometheus|cloudevents`
)

// The two stages of the command: reading documents, and making code of them.
const (
	specPackages      = `^spec|^internal/(classname|compat|field|lint|oracle|source|trigger)`
	generatorPackages = `^generator|^internal/(ir|emit|diff|graph|groups|live|sample|scaffold|site|system|check)`
)

// importRules says what the packages that match from may not link, directly or not. Those of the module go by their folder.
var importRules = []struct{ from, except, forbidden string }{
	{from: `^(runtime|spec|generator|templates|internal)`, forbidden: `^(cmd|golden|examples)`},
	{from: specPackages, forbidden: generatorPackages + `|jennifer|` + brokerClients},
	{from: `^internal/ir`, forbidden: `^generator$|^internal/emit|jennifer`},
	{from: `^internal/ir/types$`, forbidden: `^internal/oracle$`}, // the oracle checks what this package decides
	{from: `^internal/emit`, forbidden: `^generator$`},
	{from: `^generator$|^internal/(ir|emit)`, forbidden: brokerClients},
	{from: `^runtime`, except: `^runtime/bustest/samples$`, forbidden: generatorPackages},
	{from: `^runtime/bustest/samples$`, forbidden: `^generator$|^internal/emit|jennifer|` + brokerClients},
	{from: `^cmd/evgen$`, forbidden: `nats-server|kfake`}, // or generate would be slower to build
	{from: `^runtime`, except: `^runtime/(schema|bustest/samples)`, forbidden: specPackages + `|` + schemaTools},
	{from: `^runtime/(bus|bustest|broker|event|codec|envelope|crypto|metrics|provider|provider/memory)$`, forbidden: brokerClients + `|` + optional},
	{from: `^runtime/provider/(jetstream|kafka|amqp|mqtt|redis|websocket|http)$`, forbidden: `nats-server|kfake|^testing$|` + optional},

	{from: `^golden/cases|^examples/[^/]+/`, forbidden: `^(generator|spec|internal/(ir|emit))|` + schemaTools},
	{from: `^golden/cases/(dispatch|common|sharing)$`, forbidden: brokerClients + `|` + optional},
	{from: `^runtime/(bus|generated|provider/memory)$|^golden/cases/(dispatch|common)$`, forbidden: `^net/http$|confluent|binding$`},
	{from: `^runtime/internal/(engine|share|waitlist)$`, forbidden: `^runtime/(bus|codec|internal/core|internal/model)$`},
	{from: `^cmd|^runtime/(bus|bustest|outbox)$`, forbidden: `modernc|jackc|go-sql-driver`},
	{from: `^runtime/outbox/pgxbox$`, forbidden: `modernc|go-sql-driver`},
	{from: `^golden/cases/formats$`, forbidden: brokerClients},
	{from: `^golden/cases/bindings$`, forbidden: `nats-io`},
	{from: `^examples/orders/orders$`, forbidden: `franz-go|amqp091|eclipse/paho|go-redis|/websocket$|` + optional},
}

func TestImportRules(t *testing.T) {
	links := map[string][]string{}
	list := json.NewDecoder(bytes.NewReader(must(exec.Command("go", "list", "-json=ImportPath,Deps", module+"...").Output())))
	for list.More() {
		var p struct {
			ImportPath string
			Deps       []string
		}
		if err := list.Decode(&p); err != nil {
			t.Fatal(err)
		}
		for i, dep := range p.Deps {
			p.Deps[i] = strings.TrimPrefix(dep, module)
		}
		links[strings.TrimPrefix(p.ImportPath, module)] = p.Deps
	}
	for _, rule := range importRules {
		from, except, forbidden := regexp.MustCompile(rule.from), regexp.MustCompile(rule.except), regexp.MustCompile(rule.forbidden)
		applied := false
		for name, deps := range links {
			if !from.MatchString(name) || rule.except != "" && except.MatchString(name) {
				continue
			}
			applied = true
			if i := slices.IndexFunc(deps, forbidden.MatchString); i >= 0 {
				t.Errorf("%s links %s", name, deps[i])
			}
		}
		if !applied {
			t.Errorf("the rule for %s applies to no package", rule.from)
		}
	}
}
