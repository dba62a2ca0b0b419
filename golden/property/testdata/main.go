// This program is built beside generated codecs. It answers each line
// "INDEX PAYLOAD" with "valid OUTPUT", "invalid WHY", "unwritable WHY" or "broken WHY".
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/event"
)

func roundTrip[T any](c codec.Codec[T]) func([]byte) string {
	return func(payload []byte) (answer string) {
		defer func() {
			if p := recover(); p != nil {
				answer = fmt.Sprint("broken panic: ", p)
			}
		}()
		var v T
		if err := c.Decode(payload, &v); err != nil {
			refusal, _ := errors.AsType[*event.ValidationError](err)
			return "invalid " + strings.TrimSpace(refusal.Pointer+" "+refusal.Rule) + ": " + refusal.Message
		}
		clear(payload) // A value that aliases its input will show.
		out, err := c.Append(nil, &v)
		if err != nil {
			return "unwritable " + err.Error()
		}
		return "valid " + string(out)
	}
}

func main() {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	in := bufio.NewScanner(os.Stdin)
	for in.Buffer(nil, 1<<24); in.Scan(); {
		index, payload, _ := strings.Cut(in.Text(), " ")
		i, _ := strconv.Atoi(index)
		fmt.Fprintln(out, strings.ReplaceAll(codecs[i]([]byte(payload)), "\n", " "))
	}
}
