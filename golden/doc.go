// Package golden holds evgen's output for the documents under cases, and the tests that compare and run it.
//
// A case is a folder with asyncapi.yaml, the package that is generated from it, and diagnostics.txt if there are any.
// An evgen.yaml beside them holds its options. To rewrite the output:
//
//	go test ./golden/compare -update
package golden
