package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// printable escapes, as JSON does, what could move the cursor or reorder a line.
// Whoever can publish an event chooses its text.
func printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// await returns what read does, unless ctx ends first: a read from a terminal does not notice an interrupt.
func await(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// formatFlag adds --format, and returns whether it means JSON lines.
func formatFlag(cmd *cobra.Command) (asJSON func() bool) {
	format := choiceFlag(cmd, "format", "auto is a table on a terminal and JSON lines elsewhere", "auto", "table", "json")
	return func() bool {
		return format.value == "json" || format.value == "auto" && !isTerminal(cmd.OutOrStdout())
	}
}

func printJSON[T any](w io.Writer, v T) error {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	// Compact JSON has nothing to escape but inside its strings.
	_, err := fmt.Fprintln(w, printable(strings.TrimSuffix(line.String(), "\n")))
	return err
}

// table prints rows as they come. A column grows when a cell needs it.
type table struct {
	out    io.Writer
	widths []int
}

// fit makes room for a row that is still to come.
func (t *table) fit(cells ...string) {
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		const widest = 48 // or one long value would push all later rows aside
		t.widths[i] = max(t.widths[i], min(len([]rune(printable(cell))), widest))
	}
}

func (t *table) row(cells ...string) error {
	t.fit(cells...)
	var line strings.Builder
	for i, cell := range cells {
		fmt.Fprintf(&line, "%-*s  ", t.widths[i], printable(cell))
	}
	_, err := fmt.Fprintln(t.out, strings.TrimRight(line.String(), " "))
	return err
}

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// progress tells of long work: on a terminal in one line that changes, and elsewhere in a line now and then.
type progress struct {
	out         io.Writer
	verb, noun  string
	done, total int
	last        time.Time
	inPlace     bool
}

func newProgress(cmd *cobra.Command, verb, noun string, total int) *progress {
	out := cmd.ErrOrStderr()
	return &progress{out: out, verb: verb, noun: noun, total: total, last: time.Now(), inPlace: isTerminal(out)}
}

func (p *progress) step() {
	p.done++
	pause := 2 * time.Second
	end := "\n"
	if p.inPlace {
		pause = 100 * time.Millisecond
		end = "\r"
	}
	if time.Since(p.last) >= pause && p.done < p.total {
		p.last = time.Now()
		p.print(end)
	}
}

func (p *progress) print(end string) {
	fmt.Fprintf(p.out, "%s %d of %s%s", p.verb, p.done, plural(p.total, p.noun), end)
}
