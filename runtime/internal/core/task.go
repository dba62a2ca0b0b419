package core

import (
	"context"
	"errors"
	"slices"
)

// Task is background work that a bus runs beside its consumers. It must be comparable.
type Task interface {
	// Health returns why the task cannot work, or nil. It does not block.
	Health() error
	// Stop ends the task within ctx's deadline. It may be called more than once.
	Stop(ctx context.Context) error
}

// Background returns the subscription that starts a task. The task is
// stopped after the consumers, while the bus can still publish.
func Background(name string, start func(ctx context.Context, b *Bus) Task) Subscription {
	return Subscription{[]Plan{{Name: name, task: start}}}
}

// startTasks starts the tasks among the plans. If it fails, it stops all that r runs.
func (r *Running) startTasks(ctx context.Context, b *Bus, plans []Plan) (*Running, error) {
	for _, p := range plans {
		if p.task == nil {
			continue
		}
		task := p.task(ctx, b)
		r.tasks = append(r.tasks, task)
		if !b.addTask(task) {
			return nil, errors.Join(errClosed, r.Stop(context.WithoutCancel(ctx)))
		}
	}
	return r, nil
}

func (b *shared) addTask(t Task) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosing() {
		return false
	}
	b.tasks = append(b.tasks, t)
	return true
}

// Tasks returns the tasks that run.
func (b *Bus) Tasks() []Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.tasks)
}

func (b *shared) stopTasks(ctx context.Context, tasks []Task) error {
	var errs []error
	for _, t := range tasks {
		errs = append(errs, t.Stop(ctx))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tasks = slices.DeleteFunc(b.tasks, func(t Task) bool { return slices.Contains(tasks, t) })
	return errors.Join(errs...)
}
