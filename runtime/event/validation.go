package event

import (
	"strconv"
	"strings"
)

// ValidationError says where a value breaks its schema and how. It never holds
// a value of the payload, which may be secret or personal, so it is safe to log.
type ValidationError struct {
	// Pointer is the JSON pointer of the value, or of the key that is missing. It is empty for the root.
	Pointer string
	// Rule is the schema keyword that failed, such as "minimum", or one of
	// "syntax", "duplicateKey", "depth" and "size" for JSON that no schema accepts.
	Rule string
	// Message says what the rule asks for, such as "must be at least 1".
	Message string
}

func (e *ValidationError) Error() string {
	place := e.Pointer
	if place == "" {
		place = "value"
	} else if strings.ContainsFunc(place, func(r rune) bool { return !strconv.IsPrint(r) }) {
		place = strconv.Quote(place) // the sender chooses keys, and must not forge log lines with them
	}
	return place + ": " + e.Message + " (" + e.Rule + ")"
}
