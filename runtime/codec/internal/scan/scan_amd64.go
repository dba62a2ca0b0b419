//go:build !purego

package scan

import "golang.org/x/sys/cpu"

var wide = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

//go:noescape
func markWide(marks, text *byte, n int) (ascii bool)

// quoteWide leaves the length of out alone and returns false where it is short of
// capacity, or where text needs a \u escape.
//
//go:noescape
func quoteWide(out *[]byte, text string, mixed *bool) (done bool)
