package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newValidate() *cobra.Command {
	var (
		documents documentFlags
		payloads  payloadFlags
	)
	cmd := &cobra.Command{
		Use:   "validate SPEC MESSAGE [FILE...]",
		Short: "Check payloads against a message",
		Long: `Validate gives the verdict of generated code on each file, or on standard input,
and exits 1 if a payload is invalid. It checks headers where some are given.

A payload is JSON, also for Avro and Protobuf, or YAML in a file that is named so.`,
		Example: `  evgen validate asyncapi.yaml order.created order.json
  evgen validate asyncapi.yaml order.created --lines < orders.jsonl`,
		Args: cobra.MinimumNArgs(2),
	}
	documents.register(cmd)
	payloads.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		doc, err := documents.loadLive(cmd, args[0])
		if err != nil {
			return err
		}
		m, err := doc.Message(args[1], payloads.channel)
		if err != nil {
			return usageError{err}
		}
		files := args[2:]
		if len(files) == 0 {
			files = []string{"-"}
		}
		var diags diag.List
		valid := 0
		for _, file := range files {
			valid += len(payloads.read(cmd, m, file, &diags))
		}
		err = report(cmd, &diags)
		if len(payloads.headers) > 0 {
			if err := m.Headers.Check(provider.Headers(payloads.headers)); err != nil {
				return fmt.Errorf("%s: headers: %w", m.Name(), err)
			}
		}
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s of %s\n", plural(valid, "valid payload"), printable(m.Name()))
		}
		return err
	}
	return cmd
}
