package schema_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/schema"
)

var (
	quiet = schema.WithLogger(slog.New(slog.DiscardHandler))
	files = fstest.MapFS{
		"api/shop.yaml":  {Data: document(`count: {payload: {$ref: count.yaml}}`)},
		"api/count.yaml": {Data: []byte(`type: integer`)},
	}
)

func wantCount(t *testing.T, r *schema.Registry) {
	t.Helper()
	must(t, r.ValidatePayload("count", []byte(`1`)))
	wantError(t, r.ValidatePayload("count", []byte(`"a"`)), "type")
}

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func TestLoadWaitsForAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var log bytes.Buffer
		time.AfterFunc(time.Minute, func() {
			if err := os.CopyFS(dir, files); err != nil {
				t.Error(err)
			}
		})
		start := time.Now()
		r, err := schema.Load(t.Context(), filepath.Join(dir, "api", "shop.yaml"), schema.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		must(t, err)
		wantCount(t, r)
		if tries, late := strings.Count(log.String(), "\n"), time.Since(start)-time.Minute; tries < 10 || tries > 20 || late > 10*time.Second {
			t.Errorf("it failed %d times, and came %v after the file", tries, late)
		}
	})
}

func TestLoadWaitsForAServer(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch n := requests.Add(1); {
		case user != "shop" || password != "SECRET":
			t.Errorf("%s came without the credentials", r.URL)
		case n == 1, n == 3: // the document, and then the file that it refers to
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.FileServerFS(files).ServeHTTP(w, r)
	})
	r, err := schema.Load(t.Context(), strings.Replace(url, "//", "//shop:SECRET@", 1)+"/api/shop.yaml", quiet)
	must(t, err)
	wantCount(t, r)
}

func TestLoadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusForbidden)
		default:
			cancel()
			<-r.Context().Done()
		}
	})
	var log bytes.Buffer
	_, err := schema.Load(ctx, strings.Replace(url, "//", "//shop:SECRET@", 1)+"/shop.yaml?token=SECRET", schema.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	wantError(t, err, url+"/shop.yaml", "403 Forbidden")
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error()+log.String(), "SECRET") {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}

func TestLoadFailsAtOnceWhereWaitingCannotHelp(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another server was asked") })
	url := serve(t, http.FileServerFS(fstest.MapFS{
		"page":      {Data: []byte(`<html>Welcome</html>`)},
		"bad":       {Data: document(`count: {payload: {type: integr}}`)},
		"elsewhere": {Data: document(`count: {payload: {$ref: '` + other + `/count.yaml'}}`)},
	}).ServeHTTP)
	for location, want := range map[string]string{
		url + "/page":      "not an AsyncAPI document",
		url + "/bad":       "/bad:5:29",
		url + "/elsewhere": "on another server",
		"":                 "no path or URL",
		"http://":          "neither a path nor",
		t.TempDir():        "this folder holds no",
	} {
		_, err := schema.Load(t.Context(), location, quiet)
		wantError(t, err, want)
	}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestLoadUsesTheGivenClient(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer t" {
			t.Errorf("%s came with %q", r.URL, got)
		}
		http.FileServerFS(files).ServeHTTP(w, r)
	})
	r, err := schema.Load(t.Context(), url+"/api/shop.yaml", schema.WithHTTPClient(&http.Client{Transport: bearer("t")}))
	must(t, err)
	wantCount(t, r)
}
