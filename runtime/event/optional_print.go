package event

import (
	"encoding/json"
	"fmt"
	"log/slog"
)

// Format prints the value as it would be printed by itself, or <absent>.
func (o Optional[T]) Format(f fmt.State, verb rune) {
	switch {
	case isGoSyntax(f, verb):
		fmt.Fprintf(f, "%T{V:%#v, Set:%t}", o, o.V, o.Set)
	case o.Set && verb == 'v' && isRawJSON(o.V):
		fmt.Fprintf(f, fmt.FormatString(f, 's'), o.V)
	case o.Set:
		fmt.Fprintf(f, fmt.FormatString(f, verb), o.V)
	default:
		fmt.Fprint(f, "<absent>")
	}
}

// Format prints the value as it would be printed by itself, or <null>.
func (n Nullable[T]) Format(f fmt.State, verb rune) {
	switch {
	case isGoSyntax(f, verb):
		fmt.Fprintf(f, "%T{V:%#v, Valid:%t}", n, n.V, n.Valid)
	case n.Valid:
		n.optional().Format(f, verb)
	default:
		fmt.Fprint(f, "<null>")
	}
}

// isRawJSON reports whether v is JSON text, which %v would print as a list of numbers.
func isRawJSON(v any) bool {
	_, ok := v.(json.RawMessage)
	return ok
}

func isGoSyntax(f fmt.State, verb rune) bool { return verb == 'v' && f.Flag('#') }

// LogValue logs the value. An absent one leaves its attribute out, as it leaves its key out of JSON.
func (o Optional[T]) LogValue() slog.Value {
	if !o.Set {
		return slog.GroupValue()
	}
	return slog.AnyValue(o.V)
}

// LogValue logs the value, or nil.
func (n Nullable[T]) LogValue() slog.Value {
	if !n.Valid {
		return slog.AnyValue(nil)
	}
	return slog.AnyValue(n.V)
}
