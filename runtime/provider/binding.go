package provider

import (
	"fmt"
	"slices"
)

// Binding is what a document says of a server, a channel or an operation for one
// kind of broker. Each provider defines its own, in a package of plain data that
// links no client, and ignores the others.
type Binding interface {
	// Protocol returns the binding's key in the document, such as "kafka".
	Protocol() string
}

// Bindings holds at most one binding of each type.
type Bindings []Binding

// BindingOf returns the binding of type T, or T's zero value if there is none.
func BindingOf[T Binding](all Bindings) T {
	for _, b := range all {
		if found, ok := b.(T); ok {
			return found
		}
	}
	var none T
	return none
}

// Rebind lets change edit the binding of type T, which is added if there is none.
// It replaces the list, so that copies of the old one stay as they are.
func Rebind[T Binding](all *Bindings, change func(*T)) {
	edited := BindingOf[T](*all)
	change(&edited)
	others := slices.DeleteFunc(slices.Clone(*all), func(b Binding) bool {
		_, same := b.(T)
		return same
	})
	*all = append(others, edited)
}

// Field is a query parameter or a header that a binding describes.
type Field struct {
	Param
	Required bool
}

// Check returns an error if a request's values break the field's rules. kind says what the field is.
func (f Field) Check(kind string, values []string) error {
	if f.Required && len(values) == 0 {
		return fmt.Errorf("the request needs the %s %s", kind, f.Name)
	}
	for _, v := range values {
		if len(f.Enum) > 0 && !slices.Contains(f.Enum, v) {
			return fmt.Errorf("the %s %s must be one of %q", kind, f.Name, f.Enum)
		}
	}
	return nil
}
