// Package simulation has only tests. They run several buses on a faulty broker and a fake
// clock, through thousands of seeded schedules, and check order and that nothing is lost.
//
// To repeat one schedule, or to run more:
//
//	go test ./runtime/internal/simulation -run 'Schedules/^417$'
//	go test ./runtime/internal/simulation -schedules 50000
package simulation
