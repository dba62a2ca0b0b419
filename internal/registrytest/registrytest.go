// Package registrytest runs a schema registry on loopback, for tests.
//
// It is franz-go's fake with three habits of Confluent's registry that the fake lacks: it refuses a
// schema that breaks backward compatibility, it normalizes a schema only when asked to, and it
// takes and gives Protobuf schemas both as text and as descriptors.
package registrytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a running registry.
type Registry struct {
	// URL is where it listens.
	URL string
	// Store holds the schemas. What is put there directly passes no check.
	Store *srfake.Registry
	// descriptors has the descriptor of each Protobuf text that was made from one.
	descriptors sync.Map
}

// New starts a registry that stops with the test.
func New(t testing.TB) *Registry {
	r := &Registry{Store: srfake.NewRegistry()}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// ServeHTTP answers the registry's REST interface.
func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	subject, isSubject := strings.CutPrefix(request.URL.Path, "/subjects/")
	switch {
	case isSubject && request.Method == http.MethodPost:
		r.post(w, request, subject)
	case request.URL.Query().Get("format") == "serialized":
		r.getDescriptor(w, request)
	default:
		r.Store.Handler().ServeHTTP(w, request)
	}
}

// post registers a schema or looks it up.
func (r *Registry) post(w http.ResponseWriter, request *http.Request, path string) {
	var schema sr.Schema
	if err := json.NewDecoder(request.Body).Decode(&schema); err != nil {
		refuse(w, http.StatusUnprocessableEntity, err)
		return
	}
	if schema.Type == sr.TypeProtobuf {
		schema.Schema = r.protoText(schema.Schema)
	}
	if schema.Type == sr.TypeProtobuf && strings.EqualFold(request.URL.Query().Get("normalize"), "true") {
		schema.Schema = strings.TrimSpace(schema.Schema) // any change serves to tell the two forms apart
	}
	if subject, registers := strings.CutSuffix(path, "/versions"); registers {
		if err := r.checkBackward(subject, schema); err != nil {
			refuse(w, http.StatusConflict, err)
			return
		}
		if _, _, err := r.Store.RegisterSchema(subject, schema); err != nil {
			refuse(w, http.StatusUnprocessableEntity, err)
			return
		}
		request.URL.Path = "/subjects/" + subject // the answer to a look-up has the GUID too
		request.URL.RawPath = strings.TrimSuffix(request.URL.RawPath, "/versions")
	}
	body, _ := json.Marshal(schema) // it was JSON a moment ago
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.Store.Handler().ServeHTTP(w, request)
}

func refuse(w http.ResponseWriter, status int, err error) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error_code": status, "message": err.Error()})
}

// checkBackward reports why a new schema cannot read what the subject's latest wrote.
func (r *Registry) checkBackward(subject string, schema sr.Schema) error {
	var latest sr.Schema
	for version := 1; ; version++ {
		stored, ok := r.Store.GetSchema(subject, version)
		if !ok {
			break
		}
		if stored.Schema.Schema == schema.Schema {
			return nil
		}
		latest = stored.Schema
	}
	switch {
	case latest.Schema == "", latest.Type == sr.TypeJSON && schema.Type == sr.TypeJSON:
		return nil
	case latest.Type != schema.Type:
		return errors.New("the schema's type changed")
	case schema.Type == sr.TypeProtobuf:
		return checkMessagesStay(latest.Schema, schema.Schema)
	}
	writer, writerErr := avro.Parse(latest.Schema)
	reader, readerErr := avro.Parse(schema.Schema)
	if err := errors.Join(writerErr, readerErr); err != nil {
		return err
	}
	return avro.CheckCompatibility(writer, reader)
}

func (r *Registry) getDescriptor(w http.ResponseWriter, request *http.Request) {
	recorded := httptest.NewRecorder()
	r.Store.Handler().ServeHTTP(recorded, request)
	var answer map[string]any
	err := json.Unmarshal(recorded.Body.Bytes(), &answer)
	if text, ok := answer["schema"].(string); ok && answer["schemaType"] == "PROTOBUF" {
		answer["schema"], err = r.protoDescriptor(text)
	}
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, err)
		return
	}
	w.WriteHeader(recorded.Code)
	_ = json.NewEncoder(w).Encode(answer)
}
