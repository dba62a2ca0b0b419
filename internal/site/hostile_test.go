package site_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/system"
)

// hostileDocument has markup wherever a document has text. host is where it tries to load things from.
func hostileDocument(t *testing.T, host string) system.File {
	quoted := func(text string) string {
		json, err := json.Marshal(text)
		check(t, err)
		return string(json)
	}
	name := `../"'></script></title></text><img src=` + host + ` onerror=ran=1><script>ran=1</script>` + "\u2028" + `");ran=1;//`
	prose := strings.ReplaceAll(strings.Join([]string{
		`<script>ran=1</script> <iframe src="HOST"></iframe> <style>@import "HOST";</style> <link rel=stylesheet href=HOST>`,
		`<svg onload=ran=1><a xlink:href="javascript:ran=1">x</a></svg> <meta http-equiv=refresh content="0;url=HOST">`,
		`[a](javascript:ran=1) [b](JaVa&#x53;cript:ran=1) <a href=" java&#9;script:ran=1" onclick=ran=1>c</a> <javascript:ran=1>`,
		`[d](data:text/html,x) [e](//elsewhere) [f](file:///x) [g](../relative) <p style="background:url(HOST)" id=search>h</p>`,
		`![picture](HOST/a.png) <img src=HOST/b.png srcset=HOST> ![v](data:image/svg+xml;base64,AAAA) <video poster=HOST>`,
		`</div></td></tr></table></main><td><li><table><table><plaintext><!-- <b`,
	}, "\n\n"), "HOST", host)
	fill := strings.NewReplacer("NAME", quoted(name), "PROSE", quoted(prose)).Replace
	file := written(t, fill(`
asyncapi: 3.0.0
info:
  title: NAME
  version: NAME
  description: PROSE
  contact: {name: NAME, url: 'javascript:ran=1', email: NAME}
  license: {name: NAME, url: 'data:text/html,x'}
  tags: [{name: NAME}]
servers:
  main: {host: 'user:SECRET@127.0.0.1', protocol: kafka, description: PROSE, bindings: {kafka: {schemaRegistryUrl: 'http://user:SECRET@127.0.0.1'}}}
channels:
  c: {address: NAME, title: NAME, description: PROSE, messages: {m: {$ref: '#/components/messages/m'}}}
operations:
  NAME: {action: send, channel: {$ref: '#/channels/c'}, summary: PROSE}
components:
  messages:
    m:
      name: NAME
      summary: PROSE
      examples: [{name: NAME, summary: PROSE, payload: {NAME: NAME}}]
      payload: {properties: {NAME: {enum: [NAME], description: PROSE}, needle: {title: NAME}}}
  schemas:
    NAME: {description: PROSE}
    CON: {}
`))
	file.Triggers = written(t, fill(`
triggers:
  - name: tell
    description: PROSE
    filter: {source: NAME}
    sink: {webhook: {url: 'https://hooks.example.com/SECRET', headers: {Authorization: SECRET}}}
`)).Document
	return file
}

func TestNothingBecomesScript(t *testing.T) {
	files := build(t, hostileDocument(t, "http://127.0.0.1:9"))
	checkPages(t, files)
	for name, content := range files {
		if strings.Contains(string(content), "SECRET") {
			t.Errorf("%s tells a secret", name)
		}
	}
	for _, name := range []string{"assets/search.js", "assets/navigation.js"} {
		_, argument, _ := strings.Cut(string(files[name]), "(")
		if argument = strings.TrimSuffix(argument, ");\n"); !json.Valid([]byte(argument)) || strings.ContainsAny(argument, "<\u2028") {
			t.Errorf("%s is not one call with JSON: %s", name, argument)
		}
	}
	// A description's stray tags close nothing of the page's.
	table := all(page(t, files, "messages/*/*"), ".schema")[0]
	if len(all(table, "#payload.needle")) != 1 {
		t.Errorf("the table ends early: %s", text(table))
	}
}

func TestMarkdown(t *testing.T) {
	for description, want := range map[string]string{
		"# Title\n*a* `b`":                        "<h3>Title</h3>\n<p><em>a</em> <code>b</code></p>",
		"a List<String> or<br/>a <B>bold</B>":     "<p>a List&lt;String&gt; or<br>a <strong>bold</strong></p>",
		"[x](https://example.com/?a=1&b)":         `<p><a href="https://example.com/?a=1&amp;b" rel="noopener noreferrer">x</a></p>`,
		"![plan](https://example.com/p.png)":      `<p><a href="https://example.com/p.png" rel="noopener noreferrer">[plan]</a></p>`,
		"![dot](data:image/png;base64,AAAA)":      `<p><img src="data:image/png;base64,AAAA" alt="dot"></p>`,
		"[x](javascript:alert(1))":                "<p>x</p>",
		"3. a":                                    "<ol start=\"3\">\n<li>a</li>\n</ol>",
		"|a|\n|-|\n|b|":                           "<table>\n<thead>\n<tr>\n<th>a</th>\n</tr>\n</thead>\n<tbody>\n<tr>\n<td>b</td>\n</tr>\n</tbody>\n</table>",
		"```\n<script>\n```":                      "<pre><code>&lt;script&gt;\n</code></pre>",
		"<script>x</script>\n\n<b onclick=x>open": "&lt;script&gt;x&lt;/script&gt;\n<p><strong>open</strong></p>",
	} {
		files := build(t, written(t, fmt.Sprintf("asyncapi: 3.0.0\ninfo: {title: T, version: '1', description: %q}", description)))
		if content := string(files[pathOf(t, files, "applications/*")]); !strings.Contains(content, `<div class="prose">`+want+"</div>") {
			t.Errorf("%q is not rendered as %q in\n%s", description, want, content)
		}
	}
}
