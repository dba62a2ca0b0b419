package generator_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// words clash with each other, with the generated API and its locals, or with Go.
var words = []string{
	"order", "Order", "order.v2", "order-event", "orderEvent", "orderBatch", "orderHandler", "orderParams", "orderHeaders", "orderReply",
	"orderAnswer", "orderHistory", "sendOrder", "onOrder", "messageOrder", "channelOrder", "serverOrder", "catalog", "connect", "publisher",
	"mirror", "document", "bus", "payload", "type", "func", "init", "marshalJSON", "9", "_", "*/", "注文", "a\"b`c", "go:generate x", "%s",
}

type object = map[string]any

// drawing makes one random document.
type drawing struct{ *rand.Rand }

func pick[T any](d drawing, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns from one to most words, each with what value makes of it.
func (d drawing) some(most int, value func() object) (object, []string) {
	all, keys := object{}, []string{}
	for _, i := range d.Perm(len(words))[:1+d.IntN(most)] {
		all[words[i]], keys = value(), append(keys, words[i])
	}
	return all, keys
}

func ref(path ...string) object {
	for i, token := range path {
		path[i] = strings.NewReplacer("/", "~1", "%", "%25").Replace(token)
	}
	return object{"$ref": "#/" + strings.Join(path, "/")}
}

func (d drawing) schema() object {
	id := pick(d, object{"type": "string"}, object{"type": "integer"}, object{"type": "string", "title": "Token"}, object{"const": pick(d, words...)})
	return object{"type": "object", "required": pick(d, []string{}, []string{"id"}), "properties": object{"id": id}, "description": pick(d, words...)}
}

func (d drawing) message(schemas []string) object {
	m := object{"name": pick(d, words...), "summary": pick(d, words...), "x-evgen": object{"version": 1 + d.IntN(2)}}
	d.maybe(m, "payload", pick(d, d.schema(), ref("components", "schemas", pick(d, schemas...)), object{"type": "string", "format": "date-time"}, object{}))
	d.maybe(m, "headers", pick(d, d.schema(), ref("components", "schemas", pick(d, schemas...)), object{"type": "object"}, object{}))
	d.maybe(m, "contentType", pick(d, "application/json", "text/plain", "image/png"))
	d.maybe(m, "correlationId", object{"location": pick(d, "$message.header#/id", "$message.payload#/id", "$message.payload")})
	d.maybe(m, "bindings", object{"kafka": object{"key": object{"type": "string"}}})
	return m
}

func (d drawing) maybe(o object, key string, value any) {
	if d.IntN(3) > 0 {
		o[key] = value
	}
}

func (d drawing) channel(messages []string) object {
	parameters, names := d.some(2, func() object {
		return pick(d, object{}, object{"enum": []string{"a", pick(d, words...)}}, object{"default": "a"})
	})
	c := pick(d, object{}, object{"address": "plain"}, object{"address": "a.{" + strings.Join(names, "}.{") + "}", "parameters": parameters})
	c["messages"], _ = d.some(3, func() object { return ref("components", "messages", pick(d, messages...)) })
	return c
}

func (d drawing) document() object {
	schemas, schemaKeys := d.some(4, d.schema)
	messages, messageKeys := d.some(5, func() object { return d.message(schemaKeys) })
	channels, channelKeys := d.some(4, func() object { return d.channel(messageKeys) })
	servers, _ := d.some(2, func() object { return object{"host": "localhost", "protocol": pick(d, "ws", "stomp")} })
	operations, _ := d.some(6, func() object {
		op := object{"action": pick(d, "send", "receive"), "channel": ref("channels", pick(d, channelKeys...)), "description": pick(d, words...)}
		if d.IntN(3) == 0 {
			op["reply"] = pick(d,
				object{"channel": ref("channels", pick(d, channelKeys...))},
				object{"address": object{"location": "$message.header#/to"}, "messages": []object{ref("components", "messages", pick(d, messageKeys...))}})
		}
		return op
	})
	doc := object{
		"asyncapi": "3.0.0", "info": object{"title": pick(d, words...), "version": "1", "description": pick(d, words...)},
		"servers": servers, "channels": channels, "components": object{"schemas": schemas, "messages": messages},
	}
	if d.IntN(8) > 0 {
		doc["operations"] = operations
	}
	return doc
}

func TestDocumentsWithAwkwardNamesCompile(t *testing.T) {
	fset := token.NewFileSet()
	checker := types.Config{Importer: importer.ForCompiler(fset, "gc", exportData(t))}
	for seed := range uint64(150) {
		d := drawing{rand.New(rand.NewPCG(seed, 1))}
		text, err := json.Marshal(d.document())
		if err != nil {
			t.Fatal(err)
		}
		opts := generator.Options{
			Package: pick(d, "api", "bus", "context"), Load: spec.Options{FS: fstest.MapFS{"api.json": {Data: text}}},
			Only: pick(d, ir.Everything, ir.Everything, ir.Application, ir.Mirror, ir.Types), Embed: d.IntN(4) == 0,
		}
		if err := compile(&checker, fset, opts); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
	}
}

// compile generates a package twice, and checks its format and its types.
func compile(checker *types.Config, fset *token.FileSet, opts generator.Options) error {
	var diags diag.List
	files, err := generator.Generate("api.json", opts, &diags)
	if err = errors.Join(err, diags.Err()); err != nil {
		return err
	}
	if again, _ := generator.Generate("api.json", opts, &diags); !reflect.DeepEqual(files, again) {
		return errors.New("a second run gives other code")
	}
	var trees []*ast.File
	for _, f := range files {
		if formatted, _ := format.Source(f.Content); !bytes.Equal(formatted, f.Content) {
			return fmt.Errorf("gofmt changes %s", f.Name)
		}
		tree, err := parser.ParseFile(fset, f.Name, f.Content, 0)
		if err != nil {
			return err
		}
		trees = append(trees, tree)
	}
	_, err = checker.Check("generated", fset, trees, nil)
	return err
}

// exportData finds the compiled form of all that these documents' code imports.
func exportData(t *testing.T) importer.Lookup {
	out, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}",
		"../runtime/generated", "../runtime/codec/format", "../runtime/provider/websocket").Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
}

func TestABadPatternIsReportedOnce(t *testing.T) {
	const document = `{asyncapi: 3.0.0, info: {title: T, version: '1'}, components: {messages: {m: {payload:
  {properties: {a: {type: string, pattern: '(a'}}, patternProperties: {'[b': {}}}}}}}`
	var diags diag.List
	generator.Analyze("api.yaml", generator.Options{Load: spec.Options{FS: fstest.MapFS{"api.yaml": {Data: []byte(document)}}}}, &diags)
	if all := diags.All(); len(all) != 2 {
		t.Errorf("got %v, want an error for each pattern", all)
	}
}

func TestABadDefaultIsReportedOnce(t *testing.T) {
	const document = `{asyncapi: 3.0.0, info: {title: T, version: '1'}, components: {messages: {m: {payload:
  {type: object, properties: {own: {type: string, default: 1}, narrowed: {type: integer, default: 1}},
   allOf: [{properties: {narrowed: {minimum: 2}}}]}}}}}`
	var diags diag.List
	generator.Analyze("api.yaml", generator.Options{Load: spec.Options{FS: fstest.MapFS{"api.yaml": {Data: []byte(document)}}}}, &diags)
	if all := diags.All(); len(all) != 2 {
		t.Errorf("got %v, want a warning for each default", all)
	}
}
