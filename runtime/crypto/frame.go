package crypto

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
)

// A frame is the magic, the version, the salt, then the key's id and the
// event's id and type, each behind a 16-bit length; all that is authenticated.
// The nonce, the ciphertext and the tag follow. docs/encryption.md is the reference.
const (
	// magic starts with a byte that no UTF-8 text has.
	magic     = "\xffEVG"
	version   = 1
	saltStart = len(magic) + 1
	saltEnd   = saltStart + saltSize
)

var _ bus.Keys = (*Keyring)(nil)

// Seal implements [bus.Keys].
func (r *Keyring) Seal(dst, plaintext []byte, eventID, eventType string) ([]byte, error) {
	key := r.active.Load()
	if key == nil {
		return dst, errors.New("the keyring has no active key")
	}
	if max(len(eventID), len(eventType)) > math.MaxUint16 {
		return dst, errors.New("the event's id or type is longer than 65535 bytes")
	}
	sub, err := key.forSealing()
	if err != nil {
		return dst, err
	}
	start := len(dst)
	dst = slices.Grow(dst, saltEnd+6+len(key.id)+len(eventID)+len(eventType)+len(plaintext)+sub.aead.Overhead())
	dst = append(append(append(dst, magic...), version), sub.salt[:]...)
	for _, field := range [...]string{key.id, eventID, eventType} {
		dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(field))), field...)
	}
	return sub.aead.Seal(dst, nil, plaintext, dst[start:]), nil
}

// Sealed implements [bus.Keys].
func (r *Keyring) Sealed(body []byte) bool { return bytes.HasPrefix(body, []byte(magic)) }

// Open implements [bus.Keys].
func (r *Keyring) Open(frame []byte) (plaintext []byte, eventID, eventType string, err error) {
	if !r.Sealed(frame) || len(frame) < saltEnd {
		return nil, "", "", errDamaged
	}
	if v := frame[len(magic)]; v != version {
		return nil, "", "", fmt.Errorf("the frame has format %d, which needs a newer evgen", v)
	}
	var fields [3][]byte
	end := saltEnd
	for i := range fields {
		if len(frame) < end+2 {
			return nil, "", "", errDamaged
		}
		start := end + 2
		end = start + int(binary.BigEndian.Uint16(frame[end:]))
		if len(frame) < end {
			return nil, "", "", errDamaged
		}
		fields[i] = frame[start:end]
	}
	key, err := r.find(fields[0])
	if err != nil {
		return nil, "", "", err
	}
	sub, err := key.forOpening([saltSize]byte(frame[saltStart:saltEnd]))
	if err != nil {
		return nil, "", "", err
	}
	plaintext, err = sub.aead.Open(nil, nil, frame[end:], frame[:end])
	if err != nil {
		return nil, "", "", fmt.Errorf("the frame was changed, or key %s has another secret here", key.id)
	}
	var both strings.Builder // one allocation for the two strings
	both.Grow(len(fields[1]) + len(fields[2]))
	both.Write(fields[1])
	both.Write(fields[2])
	return plaintext, both.String()[:len(fields[1])], both.String()[len(fields[1]):], nil
}

var errDamaged = errors.New("the frame is damaged")

func (r *Keyring) find(id []byte) (*master, error) {
	if keys := r.keys.Load(); keys != nil {
		if key := (*keys)[string(id)]; key != nil {
			return key, nil
		}
	}
	if !validID.Match(id) {
		return nil, errDamaged
	}
	return nil, fmt.Errorf("%w %s", bus.ErrUnknownKey, id)
}
