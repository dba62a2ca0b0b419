package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// correlationValue is what belongs at the document's correlation id location.
func (d *draft) correlationValue() string {
	return cmp.Or(d.token, d.Envelope.CorrelationID, d.Envelope.ID)
}

// correlate makes the envelope and the document's location agree. A value that
// the caller put at the location wins. A payload is added to only when there is
// something to correlate with.
func (d *draft) correlate() {
	info := d.message.Info()
	at := info.CorrelationID
	switch own := at.Read(d.message, d.Out.Headers, d.payload); {
	case at.In == "":
	case own == "" && (at.In == model.InHeader || d.token != "" || d.Envelope.CorrelationID != ""):
		d.inject(at, d.correlationValue(), info.NumericCorrelation)
	case own == "":
	case d.token != "":
		d.token = own
	case info.SharesCorrelation():
		d.Envelope.CorrelationID = own
	}
}

// inject stores a value in an encoded draft, and reports whether the message
// admits it there. If not, the draft is unchanged.
func (d *draft) inject(at model.Location, value string, numeric bool) bool {
	raw := []byte(value)
	if !numeric {
		var w jx.Writer
		w.Str(value)
		raw = w.Buf
	} else if !jx.Valid(raw) {
		return false
	}
	if at.In == model.InPayload {
		payload, ok := model.SetMember(d.payload, at.Path, raw)
		if !ok || !model.HasPayload(d.message) {
			return false
		}
		if _, err := d.message.Decode(payload); err != nil {
			return false
		}
		d.payload = payload
		return true
	}
	if len(at.Path) == 0 || !d.bus.caps.Headers {
		return false
	}
	name := at.Path[0]
	if len(at.Path) > 1 {
		old, _ := d.Out.Headers.Get(name)
		object, ok := model.SetMember([]byte(strings.TrimSpace(old)), at.Path[1:], raw)
		if !ok {
			return false
		}
		value = string(object)
	}
	headers := slices.Clone(d.Out.Headers)
	headers.Set(name, value)
	if model.CheckHeaders(d.message, headers) != nil {
		return false
	}
	d.Out.Headers = headers
	return true
}
