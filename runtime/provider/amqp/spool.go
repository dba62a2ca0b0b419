package amqp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

// segmentSize is the size at which the spool starts a new file, so that the old one can go once it is read.
const segmentSize = 32 << 20

// spool keeps bodies in temporary files. They are encrypted with a key that is only in memory.
type spool struct {
	// segments are the open files. The last one is written to.
	segments []*segment
	// failed is set once a file could not be written.
	failed bool
}

type segment struct {
	file *os.File
	// removed is false on systems that do not remove an open file.
	removed bool
	key     cipher.Block
	size    int64
	// unread counts the bodies that have not been taken.
	unread int
}

// spooled is the place of one body.
type spooled struct {
	segment *segment
	offset  int64
	size    int
}

// put stores body, whose bytes it overwrites unless it fails.
func (s *spool) put(body []byte) (*spooled, error) {
	seg, err := s.writable()
	if err != nil {
		s.failed = true
		return nil, err
	}
	place := &spooled{segment: seg, offset: seg.size, size: len(body)}
	place.crypt(body)
	if _, err := seg.file.WriteAt(body, place.offset); err != nil {
		place.crypt(body)
		s.failed = true
		return nil, err
	}
	seg.size += int64(len(body))
	seg.unread++
	return place, nil
}

func (s *spool) writable() (*segment, error) {
	if n := len(s.segments); n > 0 && s.segments[n-1].size < segmentSize {
		return s.segments[n-1], nil
	}
	secret := make([]byte, 16)
	rand.Read(secret)
	key, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "evgen-prefetch-")
	if err != nil {
		return nil, err
	}
	// Removing it now leaves nothing behind after a crash.
	seg := &segment{file: file, key: key, removed: os.Remove(file.Name()) == nil}
	s.segments = append(s.segments, seg)
	return seg, nil
}

// take returns a body and frees its place.
func (s *spool) take(place *spooled) ([]byte, error) {
	seg := place.segment
	body := make([]byte, place.size)
	if _, err := seg.file.ReadAt(body, place.offset); err != nil {
		return nil, fmt.Errorf("read a prefetched event from its temporary file: %w", err)
	}
	place.crypt(body)
	seg.unread--
	if seg.unread == 0 {
		seg.close()
		s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == seg })
	}
	return body, nil
}

// crypt encrypts or decrypts body in place.
func (p *spooled) crypt(body []byte) {
	var iv [aes.BlockSize]byte
	binary.BigEndian.PutUint64(iv[:], uint64(p.offset))
	cipher.NewCTR(p.segment.key, iv[:]).XORKeyStream(body, body)
}

func (s *spool) close() {
	for _, seg := range s.segments {
		seg.close()
	}
	s.segments = nil
}

func (s *segment) close() {
	_ = s.file.Close() // nothing in it is needed any more
	if !s.removed {
		_ = os.Remove(s.file.Name())
	}
}
