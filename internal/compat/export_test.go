package compat

import "github.com/evgen-dev/evgen/spec"

// CheckStrict is Check with no assumption about unmentioned keys, so that any value can test its yes.
func CheckStrict(writer, reader *spec.Schema) Result { return New().check(writer, reader, true) }
