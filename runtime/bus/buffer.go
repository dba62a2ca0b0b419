package bus

import (
	"sync"

	"github.com/go-faster/jx"
)

// maxPooled keeps one huge message from pinning its memory in a pool.
const maxPooled = 1 << 20

// buffer is scratch space for one conversion.
type buffer struct {
	bytes   []byte
	decoder jx.Decoder
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (b *buffer) release() {
	if cap(b.bytes) <= maxPooled {
		buffers.Put(b)
	}
}
