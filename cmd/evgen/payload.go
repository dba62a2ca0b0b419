package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// payloadFlags are the flags of every command that reads payloads.
type payloadFlags struct {
	channel    string
	headers    namedValues
	lines, raw bool
}

func (f *payloadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.channel, "channel", "c", "", "the `NAME` of the message's channel, where there are several")
	flags.VarP(&f.headers, "header", "H", "a header of the message (repeatable)")
	flags.BoolVar(&f.lines, "lines", false, "read a payload from each line")
	flags.BoolVar(&f.raw, "raw", false, "read the payload as it is on the wire, such as binary Avro")
	cmd.MarkFlagsMutuallyExclusive("lines", "raw")
}

// read returns the valid payloads of a file, which is standard input for "-", and reports the others to diags.
func (f *payloadFlags) read(cmd *cobra.Command, m *live.Message, path string, diags *diag.List) []live.Input {
	name := path
	in := cmd.InOrStdin()
	fail := func(format string, args ...any) []live.Input {
		diags.Errorf(diag.Pos{File: name, Line: 1, Column: 1}, format, args...)
		return nil
	}
	if path == "-" {
		name = "stdin"
		if isTerminal(in) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Type the payload, and end it with Ctrl-D.")
		}
	} else if file, err := os.Open(path); err != nil {
		return fail("cannot read the payload: %v", err)
	} else {
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, source.MaxBytes+1))
	switch {
	case err != nil:
		return fail("cannot read the payload: %v", err)
	case len(data) > source.MaxBytes:
		return fail("the file is larger than the limit of %d MiB", source.MaxBytes>>20)
	case f.raw:
		return m.Read(name, data, live.Raw, diags)
	case f.lines:
		return m.Read(name, data, live.Lines, diags)
	}
	return m.Read(name, data, live.Whole, diags)
}
