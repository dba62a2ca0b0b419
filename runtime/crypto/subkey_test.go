package crypto

import (
	"bytes"
	"testing"
)

func TestSubkeyIsReplacedAtItsLimit(t *testing.T) {
	r := Generate()
	salt := func() []byte {
		frame, err := r.Seal(nil, []byte("x"), "id", "type")
		if _, _, _, openErr := r.Open(frame); err != nil || openErr != nil {
			t.Fatal(err, openErr)
		}
		return frame[saltStart:saltEnd]
	}
	first := salt()
	r.active.Load().sealing.Load().uses.Store(subkeyUses - 1)
	if last, next := salt(), salt(); !bytes.Equal(first, last) || bytes.Equal(first, next) {
		t.Errorf("salts %x, %x, %x", first, last, next)
	}
}
