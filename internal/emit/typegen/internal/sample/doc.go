// Package sample is generated from schemas.yaml, so that tests can run what package typegen writes.
package sample

//go:generate go test ../.. -run TestSampleIsCurrent -update
