// Package property tests generated codecs against jsonschema on random schemas
// and payloads. A longer search, with each disagreement cut down to size:
//
//	go test ./golden/property -first 1000 -seeds 2000 -timeout 0
package property
