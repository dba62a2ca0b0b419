package spec_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// serve returns the URL of a folder of schemas, and a count of the requests for it.
func serve(t *testing.T, files fstest.MapFS) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServerFS(files).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var remoteSchemas = fstest.MapFS{
	"v1/order.json": {Data: []byte(`{"properties": {"id": {"$ref": "id.json"}}}`)},
	"v1/id.json":    {Data: []byte(`{"type": "string"}`)},
	"api.yaml":      {Data: []byte(payload("{$ref: v1/order.json}"))},
}

func wantOrder(t *testing.T, doc *spec.Document, diags *diag.List) {
	t.Helper()
	if err := diags.Err(); err != nil {
		t.Fatal(err)
	}
	order := doc.Messages[0].Payload
	equal(t, "the remote schema", []any{order.Name, order.Property("id").Schema.Types}, []any{"order", spec.TypeString})
}

func TestRemoteFilesAreDownloadedOnlyOnRequestAndOnce(t *testing.T) {
	url, requests := serve(t, remoteSchemas)
	dir := t.TempDir()
	path := write(t, filepath.Join(dir, "api.yaml"), payload("{$ref: '"+url+"/v1/order.json'}"))

	var refused diag.List
	spec.Load(path, spec.Options{}, &refused)
	equal(t, "errors and requests by default", []any{refused.HasErrors(), requests.Load()}, []any{true, int32(0)})

	for _, opts := range []spec.Options{{Fetch: spec.Download(t.Context())}, {Fetch: spec.Download(t.Context())}, {}} {
		var diags diag.List
		doc := spec.Load(path, opts, &diags)
		wantOrder(t, doc, &diags)
		checkBundle(t, path, opts, doc)
		equal(t, "requests", requests.Load(), 2)
	}
	copies, _ := filepath.Glob(filepath.Join(dir, "remote-refs", "127.0.0.1_*", "v1", "*"))
	equal(t, "copies", len(copies), 2)
}

func TestMapStandsInForAFolder(t *testing.T) {
	url, requests := serve(t, remoteSchemas)
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "local"), remoteSchemas); err != nil {
		t.Fatal(err)
	}
	path := write(t, filepath.Join(dir, "api.yaml"), payload("{$ref: '"+url+"/v1/order.json'}"))
	for _, mapping := range []map[string]string{
		{url: filepath.Join(dir, "local")},
		{url + "/": "nowhere", url + "/v1/order.json": filepath.Join(dir, "local", "v1", "order.json")},
	} {
		var diags diag.List
		wantOrder(t, spec.Load(path, spec.Options{Map: mapping}, &diags), &diags)
	}
	equal(t, "requests", requests.Load(), 0)
}

func TestDocumentFromAURLResolvesAgainstIt(t *testing.T) {
	url, _ := serve(t, remoteSchemas)
	var diags diag.List
	wantOrder(t, spec.LoadBytes(url+"/api.yaml", remoteSchemas["api.yaml"].Data, spec.Options{Fetch: spec.Download(t.Context())}, &diags), &diags)
}

func TestOnlyLocalDocumentsReadLocalFiles(t *testing.T) {
	dir := t.TempDir()
	local := filepath.ToSlash(write(t, filepath.Join(dir, "local.json"), `{"type": "string"}`))
	url, _ := serve(t, fstest.MapFS{
		"path.json": {Data: []byte(`{"$ref": "` + local + `"}`)}, "file.json": {Data: []byte(`{"$ref": "file://` + local + `"}`)},
	})
	for _, name := range []string{"/path.json", "/file.json"} {
		var diags diag.List
		path := write(t, filepath.Join(dir, "api.yaml"), payload("{$ref: '"+url+name+"'}"))
		spec.Load(path, spec.Options{Fetch: spec.Download(t.Context())}, &diags)
		if err := diags.Err(); err == nil || !strings.Contains(err.Error(), "cannot read") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	var diags diag.List
	spec.LoadBytes("api.yaml", []byte(payload("{$ref: '"+local+"'}")), spec.Options{}, &diags)
	equal(t, "errors from bytes alone", diags.HasErrors(), true)
}
