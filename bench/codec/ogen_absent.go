//go:build !ogen

package main

// ogenCodecs is empty until the program has built itself again: see [rerun].
var ogenCodecs map[string]peerCodec
