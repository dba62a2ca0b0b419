// Package interop tests generated code on real servers, against clients that are not evgen's.
//
// The tests are in testdata, because they import packages that are generated for each run.
package interop
