package templates

import (
	"fmt"
	"go/format"
	"strconv"
)

// Service is what the files of a new service are made from.
type Service struct {
	// Name is the title of the starter document.
	Name string
	// Events is the import path of the generated package, and Generate the command that writes it.
	Events, Generate string
	// Server is the variable of the server to connect to, if there is one. Local says that it is on this machine.
	Server string
	Local  bool
	// Serves is "WebSocket" or "HTTP" for a service that listens, and connects to nothing.
	Serves              string
	Encrypts, Publishes bool
	Receivers           []Receiver
	// StandardImports and Imports are the import specs of the handlers, less that of Events.
	StandardImports, Imports []string
	Examples                 []Example
}

// Receiver is the call that subscribes to an operation.
type Receiver struct {
	Func string
	// Address and Group are set where the function takes them.
	Address, Group string
	// Type names the struct that holds several handlers.
	Type     string
	Handlers []Handler
}

// Handler is the stub for one message. Reply is the Go type of its answer, if it has one.
type Handler struct{ Method, Event, Message, Reply string }

// Example is a test that delivers a valid event. Var is the variable of its message.
type Example struct {
	Name, Var, Channel, Message, Payload string
	Params                               map[string]string
}

// StarterDocument returns the document for a service that has none.
func (s *Service) StarterDocument() ([]byte, error) { return render("starter.yaml.tmpl", s) }

// GoFiles returns the service's files by name. The starter has working handlers, and any other document stubs.
func (s *Service) GoFiles(starter bool) (map[string][]byte, error) {
	stem := "handlers"
	if starter {
		stem = "starter"
	}
	files := map[string][]byte{}
	for name, template := range map[string]string{"main.go": "main.go", "handlers.go": stem + ".go", "handlers_test.go": stem + "_test.go"} {
		source, err := render(template+".tmpl", s)
		if err == nil {
			files[name], err = format.Source(source)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}

// literal spells a string so that JSON stays readable.
func literal(text string) string {
	if strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
