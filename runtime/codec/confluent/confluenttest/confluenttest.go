// Package confluenttest is a schema registry in memory, for tests. It has the
// requests that evgen makes, and checks neither schemas nor their compatibility.
package confluenttest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

// Schema is a registered schema.
type Schema struct {
	// Type is "AVRO", which may be left out, or "PROTOBUF".
	Type       string      `json:"schemaType,omitempty"`
	Text       string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
}

// Reference names a schema that another imports.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Registry is an [http.Handler]. Serve it with httptest.
type Registry struct {
	http.ServeMux
	mu      sync.Mutex
	schemas []Schema
	// subjects holds the ids of each subject's versions.
	subjects map[string][]int
}

// New returns an empty registry.
func New() *Registry {
	r := &Registry{subjects: map[string][]int{}}
	r.route("POST /subjects/{subject}/versions", func(request *http.Request, posted Schema) int {
		return r.add(request.PathValue("subject"), posted)
	})
	r.route("POST /subjects/{subject}", func(request *http.Request, posted Schema) int {
		if id := r.find(posted); slices.Contains(r.subjects[request.PathValue("subject")], id) {
			return id
		}
		return 0
	})
	r.route("GET /schemas/ids/{id}", func(request *http.Request, _ Schema) int {
		id, _ := strconv.Atoi(request.PathValue("id"))
		return id
	})
	r.route("GET /subjects/{subject}/versions/{version}", func(request *http.Request, _ Schema) int {
		ids := r.subjects[request.PathValue("subject")]
		if version, _ := strconv.Atoi(request.PathValue("version")); 0 < version && version <= len(ids) {
			return ids[version-1]
		}
		return 0
	})
	return r
}

// route answers with the schema whose id choose returns.
func (r *Registry) route(pattern string, choose func(*http.Request, Schema) int) {
	r.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
		var posted Schema
		if request.Method == http.MethodPost && json.NewDecoder(request.Body).Decode(&posted) != nil {
			http.Error(w, `{"error_code":42201,"message":"Invalid schema"}`, http.StatusUnprocessableEntity)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		id := choose(request, posted)
		if id <= 0 || id > len(r.schemas) {
			http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
			return
		}
		_ = json.NewEncoder(w).Encode(struct {
			Schema
			ID      int `json:"id"`
			Version int `json:"version,omitempty"`
		}{r.schemas[id-1], id, slices.Index(r.subjects[request.PathValue("subject")], id) + 1})
	})
}

// Register adds a schema under a subject, as another program would, and returns its id.
func (r *Registry) Register(subject string, s Schema) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.add(subject, s)
}

// Subjects returns the subjects in order of name.
func (r *Registry) Subjects() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.subjects))
}

func (r *Registry) find(s Schema) int {
	return 1 + slices.IndexFunc(r.schemas, func(known Schema) bool {
		return known.Text == s.Text && slices.Equal(known.References, s.References)
	})
}

func (r *Registry) add(subject string, s Schema) int {
	id := r.find(s)
	if id == 0 {
		r.schemas = append(r.schemas, s)
		id = len(r.schemas)
	}
	if !slices.Contains(r.subjects[subject], id) {
		r.subjects[subject] = append(r.subjects[subject], id)
	}
	return id
}
