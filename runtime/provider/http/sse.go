package http

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/internal/percent"
)

// This file is the format of server-sent events. A browser passes over the fields
// that evgen adds: header, encoding, heartbeat and missed.

const streamType = "text/event-stream"

// encodeEvent returns an event's lines, but for its id and the blank line that ends it.
func encodeEvent(header http.Header, body []byte) []byte {
	var out []byte
	if name := percent.Decode(header.Get("Ce-Type")); name != "" && !strings.ContainsAny(name, "\r\n") {
		out = fmt.Appendf(out, "event: %s\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			out = fmt.Appendf(out, "header: %s: %s\n", strings.ToLower(name), value)
		}
	}
	// A stream is UTF-8, and a carriage return would end the line.
	if !utf8.Valid(body) || bytes.ContainsRune(body, '\r') {
		out = append(out, "encoding: base64\n"...)
		body = base64.StdEncoding.AppendEncode(nil, body)
	}
	for line := range bytes.SplitSeq(body, []byte("\n")) {
		out = fmt.Appendf(out, "data: %s\n", line)
	}
	return out
}

// block is the lines up to a blank one. It is an event if it has data.
type block struct {
	name, encoding string
	header         http.Header
	data           []byte
	id             string
	hasID, missed  bool
	// retry is the wait before a reconnect, and heartbeat the longest silence. Zero says nothing.
	retry, heartbeat time.Duration
}

type blockReader struct {
	lines   *bufio.Scanner
	maxSize int
	started bool
}

// newBlockReader allows for base64 and for headers beside a body of maxBody bytes.
func newBlockReader(r io.Reader, maxBody int) *blockReader {
	b := &blockReader{lines: bufio.NewScanner(r), maxSize: 2*maxBody + 64<<10}
	b.lines.Buffer(nil, b.maxSize)
	b.lines.Split(splitLines())
	return b
}

// splitLines ends a line at CR, LF or both, and drops a last one that has no end.
func splitLines() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		length := bytes.IndexAny(data[start:], "\r\n")
		if length < 0 {
			return 0, nil, nil
		}
		end := start + length
		afterCR = data[end] == '\r'
		return end + 1, data[start:end], nil
	}
}

// next returns the next block. Its error wraps [bufio.ErrTooLong] for one that is too large.
func (r *blockReader) next() (*block, error) {
	b := &block{header: http.Header{}}
	for size := 0; r.lines.Scan(); {
		line := r.lines.Text()
		if !r.started {
			line = strings.TrimPrefix(line, "\ufeff")
			r.started = true
		}
		if line == "" {
			return b, nil
		}
		field, value, _ := strings.Cut(line, ":")
		if field == "" {
			continue // a comment
		}
		size += len(value) + 1
		if size > r.maxSize {
			return nil, bufio.ErrTooLong
		}
		b.set(field, strings.TrimPrefix(value, " "))
	}
	if err := r.lines.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (b *block) set(field, value string) {
	switch field {
	case "event":
		b.name = value
	case "data":
		b.data = append(b.data, value...)
		b.data = append(b.data, '\n')
	case "id":
		if !strings.ContainsRune(value, 0) {
			b.id = value
			b.hasID = true
		}
	case "header":
		name, text, _ := strings.Cut(value, ": ")
		b.header.Add(name, text)
	case "encoding":
		b.encoding = value
	case "missed":
		b.missed = true
	case "retry":
		b.retry = milliseconds(value)
	case "heartbeat":
		b.heartbeat = milliseconds(value)
	}
}

func milliseconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 32) // zero if unreadable
	return time.Duration(n) * time.Millisecond
}

// body returns the data of an event. What is not the base64 that it claims to be stays as it is, for the bus to refuse.
func (b *block) body() []byte {
	data := b.data[:len(b.data)-1]
	if b.encoding != "base64" {
		return data
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, data)
	if err != nil {
		return data
	}
	return decoded
}
