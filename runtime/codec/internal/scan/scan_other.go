//go:build !amd64 || purego

package scan

const wide = false

func markWide(_, _ *byte, _ int) bool       { panic("unreachable") }
func quoteWide(*[]byte, string, *bool) bool { panic("unreachable") }
