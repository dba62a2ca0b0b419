// Package system joins several documents and their triggers into one model of who sends and who receives what.
//
// It goes by what is on the wire, so the names of channels, operations and servers do not matter.
package system

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// File names a document and its trigger file, which may be empty.
type File struct {
	Document, Triggers string
	Load               spec.Options
}

// System is applications, and the ways in which events get from one to another.
type System struct {
	Applications []*Application
	// Links are in the order of their senders. They include those from an application to itself.
	Links []*Link
}

// Application is a document and its triggers.
type Application struct {
	// Name is the document's title, with its path if another document has that title too.
	Name     string
	File     File
	Document *wire.Document
	Routes   []*routing.Route
	// Endpoints are those of the operations, and then those of the triggers.
	Endpoints []*Endpoint

	// channels is filled on first use.
	channels patternIndex
}

// Load reads the files, each document once, and passes over folders of schemas. It returns nil if diags has errors.
func Load(files []File, diags *diag.List) *System {
	var applications []*Application
	for _, file := range distinct(files) {
		before := diags.Errors()
		doc := spec.Load(file.Document, file.Load, diags)
		if diags.Errors() == before {
			applications = append(applications, Describe(file, doc, diags))
		}
	}
	if diags.HasErrors() {
		return nil
	}
	return New(applications)
}

// distinct merges the files that name one document, as several packages may be generated from it.
func distinct(files []File) []File {
	var all []File
	places := map[string]int{}
	for _, file := range files {
		if info, err := os.Stat(file.Document); err == nil && info.IsDir() {
			continue
		}
		path, _ := filepath.Abs(file.Document) // on failure, reading the file fails too
		if i, seen := places[path]; seen {
			all[i].Triggers = cmp.Or(all[i].Triggers, file.Triggers)
			continue
		}
		places[path] = len(all)
		all = append(all, file)
	}
	return all
}

// Describe returns the application of a document that has loaded with no errors, and reads its triggers.
func Describe(file File, doc *spec.Document, diags *diag.List) *Application {
	a := &Application{File: file, Document: wire.Describe(doc, diags)}
	if file.Triggers != "" {
		a.Routes = routing.Check(a.Document, trigger.Load(file.Triggers, diags), diags)
	}
	a.addEndpoints()
	return a
}

// New names the applications and links them.
func New(applications []*Application) *System {
	titles := map[string]int{}
	for _, a := range applications {
		titles[a.title()]++
	}
	for _, a := range applications {
		a.Name = a.title()
		if titles[a.Name] > 1 {
			a.Name += " (" + a.File.Document + ")"
		}
	}
	s := &System{Applications: applications}
	s.link()
	return s
}

func (a *Application) title() string {
	return cmp.Or(a.Document.Source.Title, a.Document.Identity, a.File.Document)
}

// Endpoints returns the endpoints of all applications that send, or of all that receive.
func (s *System) Endpoints(action spec.Action) []*Endpoint {
	var all []*Endpoint
	for _, a := range s.Applications {
		all = append(all, a.Endpoints...)
	}
	return slices.DeleteFunc(all, func(e *Endpoint) bool { return e.Action != action })
}
