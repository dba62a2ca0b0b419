// Package must turns errors into panics, for programs in which any error ends the run.
package must

import "errors"

// Do panics if any of the errors is not nil.
func Do(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

// Get returns v, or panics if err is not nil.
func Get[T any](v T, err error) T {
	Do(err)
	return v
}
