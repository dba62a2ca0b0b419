package outbox_test

// MySQL rolls back the whole transaction of a deadlock's victim, and then commits each further statement by itself.
func testDeadlockLeavesNoEvent(r *sqlRig) {
	// Each key has its row in the table of locks, as in a service that has run for a while.
	keys := []string{"mine", "theirs", "free"}
	for _, key := range keys {
		r.write(key, 1)
	}

	// The victim is the transaction that has written less.
	survivor := r.begin()
	must(publishBatch(r.Context(), r.bus, changes(500, 1), r.box.In(survivor)))
	r.publish(survivor, "theirs", 1)
	victim := r.begin()
	r.publish(victim, "mine", 1)
	survived := make(chan error, 1)
	go func() {
		_, err := changed.Publish(r.Context(), r.bus, change{Key: "mine"}, r.box.In(survivor))
		survived <- err
	}()
	events := changes(600, 1)
	for i := range events {
		events[i].Payload.Key = "free"
	}
	events[0].Payload.Key = "theirs"
	if _, err := publishBatch(r.Context(), r.bus, events, r.box.In(victim)); err == nil {
		r.Fatal("the batch met no deadlock")
	}
	if _, err := changed.Publish(r.Context(), r.bus, change{Key: "free"}, r.box.In(victim)); err == nil {
		r.Error("a publish after the deadlock succeeded")
	}
	r.rollback(victim)
	r.ok(<-survived)
	r.rollback(survivor)
	if n := r.rows("outbox") - len(keys); n != 0 {
		r.Errorf("%d events are left of transactions that were rolled back", n)
	}
}
