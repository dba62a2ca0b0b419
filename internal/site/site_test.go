package site_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/evgen-dev/evgen/internal/site"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec/diag"
)

var orders = system.File{Document: "../../examples/orders/orders.asyncapi.yaml", Triggers: "../../examples/orders/triggers.yaml"}

func TestTables(t *testing.T) {
	files := build(t, system.File{Document: "testdata/schemas.yaml"})
	checkPages(t, files)
	for pattern, want := range map[string][]string{
		"messages/*/rules-*": {
			`object ; no other fields`,
			`1 code required | string | An ISO code; exactly 3 characters; matches ^[A-Z]+$`,
			`1 elsewhere required deprecated | integer (int32) | ; at least 1, below 10; default 5`,
			`1 tags | array of string | ; no two items are equal; each item: one of "a" "b"`,
			`1 note | string or null | ; at most 9 characters`,
			`1 labels | object |`,
			`2 any other field | number |`,
			`1 pair | array |`,
			`2 item 1 | string |`,
			`2 item 2 | not allowed |`,
		},
		"messages/*/tree-*": {`Node`, `1 children | array of Node | ; recursive: the same as Node above`},
		"messages/*/pets-*": {
			`Pet`,
			`1 kind required | string |`,
			`1 when kind is Pet | | ; nothing further`,
			`1 when kind is Cat | Cat |`,
			`2 lives | integer |`,
		},
		"schemas/*/cat-*": {`extends Pet`, `1 kind required | string |`, `1 lives | integer |`},
		"messages/*/choice-*": {
			`union`, `1 either | string |`, `1 or | object |`, `2 card | string |`, `1 if | | ; requires card`, `1 then | | ; requires expiry`,
		},
		"messages/*/avro-*": {
			`Link record`,
			`1 at required | long (timestamp-millis) | When`,
			`1 next | Link record or null | ; recursive: the same as Link above`,
		},
		"messages/*/proto-*": {
			`Reading message`,
			`1 levels | array of sint32 | In order; field 4`,
			`1 unit | Reading.Unit enum | ; field 7; one of NONE = 0 LUX = 1`,
		},
	} {
		table := all(page(t, files, pattern), ".schema")[0]
		got := []string{text(all(table, ".whole")...)}
		for _, row := range all(all(table, "tbody")[0], "tr") {
			got = append(got, attribute(row, "class")[len("depth"):][:1]+" "+text(row))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has\n%s\nwant\n%s", pattern, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	if got := text(all(page(t, files, "messages/*/wrong-*"), "pre")[0]); got != `{ "count": 7 }` {
		t.Errorf("in place of an invalid example, the page has %s", got)
	}
}

// service is a document with one operation.
func service(t *testing.T, title, protocol, action, address, message string) system.File {
	return written(t, fmt.Sprintf(`
asyncapi: 3.0.0
info: {title: %s, version: '1'}
servers: {main: {host: 127.0.0.1, protocol: %s}}
channels: {c: {address: '%s', messages: {m: {name: %s, payload: {type: object}}}}}
operations: {work: {action: %s, channel: {$ref: '#/channels/c'}}}`, title, protocol, address, message, action))
}

func TestWhoSendsAndReceives(t *testing.T) {
	files := build(t, orders,
		service(t, "Mail", "nats", "receive", "events.orders.{area}", "order.created"),
		service(t, "Archive", "nats", "receive", "events.orders.>", "anything"),
		service(t, "Elsewhere", "kafka", "receive", "events.orders.eu", "order.created"),
		written(t, "{asyncapi: 3.0.0, info: {title: Library, version: '1'}, channels: {c: {address: events.payments.completed, messages: {payment.completed: {}}}}}"),
	)
	checkPages(t, files)
	applications := func(pattern, side string) string {
		return text(all(all(page(t, files, pattern), side)[0], ".application")...)
	}
	for _, test := range []struct{ page, side, want string }{
		{"messages/mail-*/*", ".send", "Orders"},
		{"messages/mail-*/*", ".receive", "Mail Orders Archive"},
		{"messages/orders-*/order.cancelled*", ".send", ""},
		{"messages/archive-*/*", ".send", "Orders"},
		{"messages/elsewhere-*/*", ".send", ""},
		{"messages/library-*/*", ".send", "Orders"},
		{"channels/events.payments*", ".receive", "Orders"},
	} {
		if got := applications(test.page, test.side); got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.page, test.side, got, test.want)
		}
	}

	if got := text(page(t, files, "messages/mail-*/*")); !strings.Contains(got, "ce-source | Orders") {
		t.Errorf("a receiver's page does not have the sender as the source: %s", got)
	}

	// The trigger names no channel, so the copies on the audit channel do not reach it.
	if got := text(all(page(t, files, "index.html"), ".channel")...); strings.Count(got, "events.audit") != 2 {
		t.Errorf("the map joins the senders and receivers of events.audit: %s", got)
	}

	overview := page(t, files, "index.html")
	names := map[string]string{}
	for _, node := range all(overview, ".node") {
		names[attribute(node, "data-id")] = text(all(node, "text")[0])
	}
	var edges []string
	for _, edge := range all(overview, ".edge") {
		edges = append(edges, names[attribute(edge, "data-from")]+" > "+names[attribute(edge, "data-to")])
	}
	for edge, want := range map[string]bool{
		"Orders > events.orders.{area}": true, "events.orders.{area} > Mail": true, "events.orders.{area} > Archive": true,
		"audit-large-eu-orders > events.audit": true, "events.orders.{area} > Elsewhere": false,
	} {
		if slices.Contains(edges, edge) != want {
			t.Errorf("the map should have %s: %t; it has %q", edge, want, edges)
		}
	}
}

func TestLinksStayPut(t *testing.T) {
	const document = `
asyncapi: 3.0.0
info: {title: Shop, version: '1'}
channels:
  %s
  orders: {address: 'orders.{region}', messages: {message: {payload: {$ref: '#/components/schemas/Order'}}}}
operations: {%s send: {action: send, channel: {$ref: '#/channels/orders'}}}
components:
  schemas:
    %s
    Order: {properties: {%s id: {description: the old one}}}`
	before := build(t, written(t, fmt.Sprintf(document, "", "", "", "")))
	after := build(t,
		service(t, "shop", "nats", "receive", "orders.{area}", "message"),
		written(t, fmt.Sprintf(document,
			"early: {address: 'Orders.{region}', messages: {message: {payload: {$ref: '#/components/schemas/order'}}}}",
			"Send: {action: send, channel: {$ref: '#/channels/early'}},", "order: {type: string}", "ID: {}, 'id ': {},")),
	)
	for name, content := range before {
		if after[name] == nil {
			t.Fatalf("%s is gone", name)
		}
		if old := []byte("the old one"); path.Ext(name) == ".html" && bytes.Contains(content, old) != bytes.Contains(after[name], old) {
			t.Errorf("%s is now about something else", name)
		}
		now := idsOf(t, name, parse(t, after[name]))
		for id := range idsOf(t, name, parse(t, content)) {
			if !now[id] {
				t.Errorf("%s#%s is gone", name, id)
			}
		}
	}
	checkPages(t, after)
}

func TestOutputIsTheSameEachTime(t *testing.T) {
	documents := []system.File{orders, {Document: "testdata/wire.yaml"}, {Document: "testdata/schemas.yaml"}}
	first := build(t, documents...)
	for name, content := range build(t, documents...) {
		if !bytes.Equal(content, first[name]) {
			t.Errorf("%s differs", name)
		}
	}
	// Where the document lies is no part of its site.
	text, err := os.ReadFile("testdata/schemas.yaml")
	check(t, err)
	if !maps.EqualFunc(build(t, written(t, string(text))), build(t, documents[2]), bytes.Equal) {
		t.Error("the site changes when its document is moved")
	}
}

// TestGrowthIsLinear counts allocated bytes in place of time, which a busy machine would distort.
func TestGrowthIsLinear(t *testing.T) {
	const ref = "{$ref: '#/components/schemas/S%d'}"
	shapes := map[string]func(i, n int) string{
		"each schema reaches all": func(i, n int) string {
			return fmt.Sprintf("{properties: {a: "+ref+", b: "+ref+"}}", (i+1)%n, (i+7)%n)
		},
		"all share one wide schema": func(i, n int) string {
			if i > 0 {
				return fmt.Sprintf("{properties: {shared: "+ref+"}}", 0)
			}
			var fields strings.Builder
			for f := range 2 * n {
				fmt.Fprintf(&fields, "f%d: {type: boolean}, ", f)
			}
			return "{properties: {" + fields.String() + "}}"
		},
	}
	for name, shape := range shapes {
		measure := func(n int) (size, work float64) {
			var channels, schemas strings.Builder
			for i := range n {
				fmt.Fprintf(&channels, "  c%d: {address: c%[1]d, messages: {m%[1]d: {payload: "+ref+"}}}\n", i, i)
				fmt.Fprintf(&schemas, "    S%d: %s\n", i, shape(i, n))
			}
			sys := load(t, written(t, "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\nservers: {s: {host: h, protocol: nats}}\nchannels:\n"+
				channels.String()+"components:\n  schemas:\n"+schemas.String()))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			files, err := site.Build(sys, "", new(diag.List))
			runtime.ReadMemStats(&after)
			check(t, err)
			for _, content := range files {
				size += float64(len(content))
			}
			return size, float64(after.TotalAlloc - before.TotalAlloc)
		}
		smallSize, smallWork := measure(150)
		size, work := measure(450)
		if size > 3.5*smallSize || work > 4*smallWork {
			t.Errorf("%s: three times the document takes %.1f times the space and %.1f times the work", name, size/smallSize, work/smallWork)
		}
	}
}

func TestCorpus(t *testing.T) {
	const corpus = "../../../shared/corpus"
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("the corpus is not beside the repository")
	}
	isDocument := regexp.MustCompile(`(?m)^\s{0,2}"?asyncapi"?\s*:`)
	isRefusal := regexp.MustCompile(`The example cannot be sent here.*`)
	sites := 0
	check(t, filepath.WalkDir(corpus+"/", func(name string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(name)
		if err != nil || !isDocument.Match(content) {
			return err
		}
		var diags diag.List
		sys := system.Load([]system.File{{Document: name}}, &diags)
		if sys == nil { // most such need remote files
			return nil
		}
		sites++
		t.Run(strings.TrimPrefix(name, corpus), func(t *testing.T) {
			files, err := site.Build(sys, "", &diags)
			check(t, err)
			checkPages(t, files)
			for name, content := range files {
				if refusal := isRefusal.Find(content); refusal != nil {
					t.Errorf("%s: %s", name, refusal)
				}
			}
		})
		return nil
	}))
	if sites < 100 {
		t.Errorf("only %d documents were read", sites)
	}
}

func idsOf(t *testing.T, name string, root *html.Node) map[string]bool {
	ids := map[string]bool{}
	for n := range root.Descendants() {
		if id := attribute(n, "id"); ids[id] {
			t.Errorf("%s has the id %s twice", name, id)
		} else if id != "" {
			ids[id] = true
		}
	}
	return ids
}

var (
	safePath      = regexp.MustCompile(`^([a-z0-9_][a-z0-9_.~-]*/?)+$`)
	safeTag       = regexp.MustCompile(`^(html|head|meta|title|link|script|body|header|nav|main|section|button|input|div|span|p|a|h[1-6]|strong|em|del|su[bp]|code|pre|blockquote|[uod]l|li|d[td]|table|caption|thead|tbody|t[rhd]|details|summary|[bh]r|img|svg|defs|marker|path|g|rect|text)$`)
	unsafeSetting = regexp.MustCompile(`^(on.*|style|srcset|srcdoc|action|formaction|background|ping|poster)$`)
)

// checkPages holds a site to what all have in common: no link is broken, and nothing loads or runs but its own assets.
func checkPages(t *testing.T, files site.Files) {
	t.Helper()
	if files["index.html"] == nil {
		t.Fatal("there is no first page")
	}
	ids := map[string]map[string]bool{}
	links := map[url.URL]string{}
	for name, content := range files {
		if !safePath.MatchString(name) {
			t.Errorf("a file is called %q", name)
		}
		if path.Ext(name) != ".html" {
			continue
		}
		root := parse(t, content)
		ids[name] = idsOf(t, name, root)
		if scripts := len(all(root, "script")); scripts != 2 {
			t.Errorf("%s has %d scripts", name, scripts)
		}
		for n := range root.Descendants() {
			if n.Type == html.ElementNode && !safeTag.MatchString(n.Data) {
				t.Errorf("%s has a <%s>", name, n.Data)
			}
			for _, a := range n.Attr {
				if unsafeSetting.MatchString(a.Key) {
					t.Errorf("%s has <%s %s>", name, n.Data, a.Key)
				}
				if a.Key != "href" && a.Key != "src" {
					continue
				}
				target, err := (&url.URL{Path: "/" + name}).Parse(a.Val)
				check(t, err)
				leavesOnClick := n.Data == "a" && slices.Contains([]string{"http", "https", "mailto"}, target.Scheme)
				isPicture := (n.Data == "img" || n.Data == "link") && target.Scheme == "data"
				if !leavesOnClick && !isPicture {
					links[*target] = name
				}
			}
		}
	}
	for target, from := range links {
		name := strings.TrimPrefix(target.Path, "/")
		if target.Scheme+target.Host != "" || files[name] == nil || target.Fragment != "" && !ids[name][target.Fragment] {
			t.Errorf("%s leads to %s", from, target.String())
		}
	}
}
