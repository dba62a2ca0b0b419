package bus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// sharesCorrelation reports whether the value at the correlation id's location
// may stand in the envelope, where it is not encrypted.
func (m *MessageInfo) sharesCorrelation() bool { return !m.Encrypt || m.CorrelationID.In != InPayload }

// correlationValue is what belongs at the document's correlation id location.
func (d *draft) correlationValue() string {
	return cmp.Or(d.token, d.envelope.CorrelationID, d.envelope.ID)
}

// correlate makes the envelope and the document's location agree. A value that
// the caller put at the location wins. A payload is added to only when there is
// something to correlate with.
func (d *draft) correlate() {
	info := d.message.Info()
	at := info.CorrelationID
	switch own := at.read(d.message, d.out.Headers, d.payload); {
	case at.In == "":
	case own == "" && (at.In == InHeader || d.token != "" || d.envelope.CorrelationID != ""):
		d.inject(at, d.correlationValue(), info.NumericCorrelation)
	case own == "":
	case d.token != "":
		d.token = own
	case info.sharesCorrelation():
		d.envelope.CorrelationID = own
	}
}

// inject stores a value in an encoded draft, and reports whether the message
// admits it there. If not, the draft is unchanged.
func (d *draft) inject(at Location, value string, numeric bool) bool {
	raw := []byte(value)
	if !numeric {
		var w jx.Writer
		w.Str(value)
		raw = w.Buf
	} else if !jx.Valid(raw) {
		return false
	}
	if at.In == InPayload {
		payload, ok := setMember(d.payload, at.Path, raw)
		if !ok || !d.message.hasPayload() {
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
		old, _ := d.out.Headers.Get(name)
		object, ok := setMember([]byte(strings.TrimSpace(old)), at.Path[1:], raw)
		if !ok {
			return false
		}
		value = string(object)
	}
	headers := slices.Clone(d.out.Headers)
	headers.Set(name, value)
	if d.message.checkHeaders(headers) != nil {
		return false
	}
	d.out.Headers = headers
	return true
}
