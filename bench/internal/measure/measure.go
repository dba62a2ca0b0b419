// Package measure is the timing harness of the benchmarks: contenders take turns
// at a job, and the least that each has cost counts.
package measure

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

// Cost is what a job took. Times are in nanoseconds.
type Cost struct {
	Wall, CPU float64
	// BrokerCPU is for the caller to fill in.
	BrokerCPU float64
	// Allocs is set by [Func], and PeakBytes, the largest resident size, by [Command].
	Allocs, PeakBytes float64
}

// Per returns the share of one of n events.
func (c Cost) Per(n int) Cost {
	c.Wall /= float64(n)
	c.CPU /= float64(n)
	c.BrokerCPU /= float64(n)
	c.Allocs /= float64(n)
	return c
}

// Rate returns how many times a second the job can be done.
func (c Cost) Rate() float64 { return float64(time.Second) / c.Wall }

// Least returns the lower of each figure. The zero Cost stands for no measurement yet.
func (c Cost) Least(other Cost) Cost {
	if c == (Cost{}) {
		return other
	}
	return Cost{
		Wall:      min(c.Wall, other.Wall),
		CPU:       min(c.CPU, other.CPU),
		BrokerCPU: min(c.BrokerCPU, other.BrokerCPU),
		Allocs:    min(c.Allocs, other.Allocs),
		PeakBytes: min(c.PeakBytes, other.PeakBytes),
	}
}

// Best gives each of the contenders a turn in each round, and returns the least that each has cost.
func Best(rounds, contenders int, turn func(contender int) Cost) []Cost {
	best := make([]Cost, contenders)
	for range max(rounds, 1) {
		for i := range best {
			best[i] = best[i].Least(turn(i))
		}
	}
	return best
}

// Func returns what this process spends while work runs.
func Func(work func()) Cost {
	allocsBefore := allocations()
	cpuBefore := CPUTime()
	from := time.Now()
	work()
	wall := time.Since(from)
	cpu := CPUTime() - cpuBefore
	return Cost{Wall: float64(wall), CPU: float64(cpu), Allocs: float64(allocations() - allocsBefore)}
}

// Command runs cmd, and returns its error and what it has spent with the processes that it started.
func Command(cmd *exec.Cmd) (Cost, error) {
	from := time.Now()
	err := cmd.Run()
	wall := time.Since(from)
	state := cmd.ProcessState
	if state == nil {
		return Cost{}, err
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return Cost{Wall: float64(wall), CPU: float64(state.UserTime() + state.SystemTime()), PeakBytes: float64(peak)}, err
}

// CPUTime returns what this process has used so far.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	must.Do(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func allocations() uint64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.Mallocs
}

// Profile writes a CPU profile to path until stop is called. With no path it does nothing.
func Profile(path string) (stop func()) {
	if path == "" {
		return func() {}
	}
	file := must.Get(os.Create(path))
	must.Do(pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		must.Do(file.Close())
	}
}
