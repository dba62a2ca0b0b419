package engine

import "time"

// takeBatch starts a batch if enough jobs are ready or the first has waited long
// enough. A batch may hold many jobs of one key, in their order.
func (e *Engine) takeBatch(batch []*Job) []*Job {
	if first := e.ready.Front(); e.runsSingly(first) {
		return e.startReady(batch, first)
	}
	if due := e.readySince.Add(e.BatchWait); !e.stopping && !e.batchIsFull() && time.Now().Before(due) {
		e.wakeAt(due)
		return batch
	}
	for len(batch) < e.BatchSize && e.ready.Len() > 0 && !e.runsSingly(e.ready.Front()) {
		first := e.ready.Front()
		batch = e.startReady(batch, first)
		for j := first.behind; j != nil && len(batch) < e.BatchSize && !e.runsSingly(j); j = j.behind {
			batch = e.start(batch, j)
		}
	}
	return batch
}

// runsSingly is true of a job that has failed or may have crashed a process. In a
// batch, its fault could not be told from that of the others.
func (e *Engine) runsSingly(j *Job) bool {
	e.decideWatch(j)
	h := j.history
	return j.watch.on || h != nil && (h.letter != nil || !h.firstFailed.IsZero() || h.failures > 0)
}

func (e *Engine) batchIsFull() bool {
	// The provider hands over no more than MaxPending, so a larger batch would never fill.
	size := min(e.BatchSize, e.MaxPending)
	if e.scheduled-e.running-e.detached-e.lent-e.waiting.Len() < size {
		return false
	}
	startable := 0
	for first := e.ready.Front(); first != nil && startable < size; first = first.Next() {
		for j := first; j != nil && startable < size; j = j.behind {
			startable++
		}
	}
	return startable == size
}
