// Package templates holds the text that evgen writes and never regenerates: a new service's files, and diagrams.
package templates

import (
	"bytes"
	"embed"
	"strconv"
	"text/template"
)

//go:embed *.tmpl
var files embed.FS

func render(name string, data any) ([]byte, error) {
	t, err := template.New(name).Funcs(template.FuncMap{"label": label, "literal": literal, "quote": strconv.Quote}).ParseFS(files, name)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, data)
	return out.Bytes(), err
}
