package event

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// SpecVersion is the version of CloudEvents that envelopes follow.
const SpecVersion = "1.0"

// Attribute is one of the CloudEvents attributes that carry an [Envelope].
type Attribute uint8

// The attributes. Those after AttrTime are extensions.
const (
	AttrSpecVersion Attribute = iota
	AttrID
	AttrType
	AttrSource
	AttrTime
	AttrCorrelationID
	AttrCausationID
	AttrPartitionKey
	AttrEntityType
	AttrAction
	AttrActorType
	AttrActorID
	AttrCategory
	AttrSummary
	AttrDataVersion
	AttrHops
	AttrForwarded
	AttrTraceParent
	AttrTraceState
	// Attributes is their number, for ranging over them.
	Attributes
)

var attributeNames = [Attributes]string{
	"specversion", "id", "type", "source", "time", "correlationid", "causationid", "partitionkey",
	"entitytype", "action", "actortype", "actorid", "category", "summary", "dataversion",
	"hops", "forwarded", "traceparent", "tracestate",
}

// String returns the attribute's name in CloudEvents.
func (a Attribute) String() string { return attributeNames[a] }

// IsText reports whether the attribute is a string in JSON, and not a number or boolean.
func (a Attribute) IsText() bool { return a != AttrDataVersion && a != AttrHops && a != AttrForwarded }

// ParseAttribute returns the attribute with that name, which is in lower case.
func ParseAttribute(name string) (Attribute, bool) {
	for a, known := range attributeNames {
		if len(known) == len(name) && known[0] == name[0] && known == name {
			return Attribute(a), true
		}
	}
	return 0, false
}

// IsExtension reports whether name can be that of an attribute, such as subject,
// for which neither an [Envelope] nor the payload has a place.
func IsExtension(name string) bool {
	_, known := ParseAttribute(name)
	return !known && name != "" && name != "data" && name != "datacontenttype" &&
		!strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// SplitType returns the entity type and action that a type such as
// "order.created" implies. A type with no dot implies none.
func SplitType(eventType string) (entity, action string) {
	if i := strings.LastIndexByte(eventType, '.'); i > 0 && i < len(eventType)-1 {
		return eventType[:i], eventType[i+1:]
	}
	return "", ""
}

func textOf(e *Envelope, a Attribute) *string {
	switch a {
	case AttrID:
		return &e.ID
	case AttrType:
		return &e.Type
	case AttrSource:
		return &e.Source
	case AttrCorrelationID:
		return &e.CorrelationID
	case AttrCausationID:
		return &e.CausationID
	case AttrPartitionKey:
		return &e.EntityID
	case AttrEntityType:
		return &e.EntityType
	case AttrAction:
		return &e.Action
	case AttrActorType:
		return &e.Actor.Type
	case AttrActorID:
		return &e.Actor.ID
	case AttrCategory:
		return &e.Category
	case AttrSummary:
		return &e.Summary
	case AttrTraceParent:
		return &e.TraceParent
	case AttrTraceState:
		return &e.TraceState
	}
	return nil
}

// Attribute returns an attribute in its canonical text form, or "" where it
// need not be sent: it is unset, or [SplitType] gives it.
func (e *Envelope) Attribute(a Attribute) string {
	switch a {
	case AttrSpecVersion:
		return SpecVersion
	case AttrTime:
		if e.Time.IsZero() {
			return ""
		}
		return e.Time.Format(time.RFC3339Nano)
	case AttrDataVersion:
		return positive(e.Version)
	case AttrHops:
		return positive(e.Hops)
	case AttrForwarded:
		if e.Forwarded {
			return "true"
		}
		return ""
	case AttrEntityType, AttrAction:
		if entity, action := SplitType(e.Type); entity == e.EntityType && action == e.Action {
			return ""
		}
	}
	return *textOf(e, a)
}

func positive(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// SetAttribute stores an attribute from its text form. An unreadable version is
// an error, since it must not pass for none. Other unreadable values are left
// unset: they are not worth losing an event over.
func (e *Envelope) SetAttribute(a Attribute, value string) error {
	switch a {
	case AttrSpecVersion:
	case AttrTime:
		if t, err := time.Parse(time.RFC3339, value); err == nil {
			e.Time = t
		}
	case AttrDataVersion:
		version, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return fmt.Errorf("%s must be a whole number, not %.40q", a, value)
		}
		e.Version = int(version)
	case AttrHops:
		hops, _ := strconv.ParseUint(value, 10, 16)
		e.Hops = int(hops)
	case AttrForwarded:
		e.Forwarded = value == "true"
	default:
		*textOf(e, a) = value
	}
	return nil
}
