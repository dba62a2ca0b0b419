package main

import "github.com/spf13/cobra"

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "evgen",
		Short: "Generate typed Go publishers and consumers from AsyncAPI documents",
		Long: `evgen turns an AsyncAPI document into one Go package: types, validating codecs,
a publisher, consumers and the wiring to a broker.

It exits 0 on success, 1 on a finding and 2 on a wrong call.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}

	root.AddCommand(newInit())
	root.AddCommand(newLint())
	root.AddCommand(newGraph())
	root.AddCommand(newDocs())
	root.AddCommand(newDiff(), newCheck())
	root.AddCommand(newGenerate())
	root.AddCommand(newValidate(), newPub(), newTail(), newDLQ())
	root.AddCommand(newStatus(), newMock())
	root.AddCommand(newVersion())
	return root
}
