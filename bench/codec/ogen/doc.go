// Package ogen gets what ogen generates from openapi.yaml, for one run of the benchmark. That code is never stored.
package ogen
