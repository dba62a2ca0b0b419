package model

import (
	"sync"

	"github.com/go-faster/jx"
)

// MaxPooled keeps one huge message from pinning its memory in a pool.
const MaxPooled = 1 << 20

// buffer is scratch space for one conversion.
type buffer struct {
	bytes   []byte
	decoder jx.Decoder
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (b *buffer) release() {
	if cap(b.bytes) <= MaxPooled {
		buffers.Put(b)
	}
}
