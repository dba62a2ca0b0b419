package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/dbtest"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// The outbox's run moves money between accounts. Its ledger is the bank's own tables, none
// of which has a constraint that would stop a repeat.
const bankTables = `
	CREATE TABLE accounts (id text PRIMARY KEY, cents bigint NOT NULL DEFAULT 0, version bigint NOT NULL DEFAULT 0);
	CREATE TABLE transfers (id text, version bigint);
	CREATE TABLE credits (id bigserial, transfer text, source text, version bigint);
	CREATE TABLE receipts (credit bigint)`

// The counts of the verdict. A transfer is to have one credit, and a credit one receipt.
const (
	countLost = `SELECT (SELECT count(*) FROM transfers t WHERE NOT EXISTS (SELECT FROM credits WHERE transfer = t.id))
		+ (SELECT count(*) FROM credits c WHERE NOT EXISTS (SELECT FROM receipts WHERE credit = c.id))`
	countPhantom = `SELECT (SELECT count(*) FROM credits c WHERE NOT EXISTS (SELECT FROM transfers WHERE id = c.transfer))
		+ (SELECT count(*) FROM receipts r WHERE NOT EXISTS (SELECT FROM credits WHERE id = r.credit))`
	countDoubled = `SELECT (SELECT count(*) - count(DISTINCT transfer) FROM credits) + (SELECT count(*) - count(DISTINCT credit) FROM receipts)`
	// A repeat counts as doubled, so only each transfer's first credit counts here.
	countReordered = `SELECT count(*) FROM (SELECT version < lag(version) OVER (PARTITION BY source ORDER BY first) AS behind
		FROM (SELECT source, version, min(id) AS first FROM credits GROUP BY source, version) firsts) steps WHERE behind`
)

// bankRun is the state of the outbox's run.
type bankRun struct {
	ctx      context.Context
	config   bankConfig
	log      *os.File
	database *dbtest.Server
	db       *sql.DB
	broker   broker.Broker
	// tellers has two processes for each job.
	tellers map[string]*[2]*child.Process
	faults  int
}

// outboxMain is `chaos -outbox`. It returns the exit code.
func outboxMain(args []string) int {
	flags := flag.NewFlagSet("chaos -outbox", flag.ExitOnError)
	rounds := flags.Int("rounds", 2, "how often to go through all the faults")
	inbox := flags.Bool("inbox", true, "give the consumers an inbox; without it the run is expected to fail")
	kind := flags.String("broker", string(broker.NATS), "the broker: nats, kfake or rabbit")
	patience := flags.Duration("patience", 2*time.Minute, "give up when nothing is handled for this long")
	_ = flags.Parse(args) // it exits on an error

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*rounds)*5*time.Minute+2**patience)
	defer cancel()
	dir := must.Get(os.MkdirTemp("", "evgen-chaos-"))
	r := &bankRun{ctx: ctx, log: must.Get(os.Create(filepath.Join(dir, "log"))), tellers: map[string]*[2]*child.Process{}}

	var err error
	r.database, err = dbtest.StartPostgres()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		return 2
	}
	defer r.database.Close()
	r.broker = must.Get(broker.Start(broker.Kind(*kind), dir))
	defer r.broker.Close()
	r.config = bankConfig{DSN: r.database.DSN, URL: r.broker.URL(), Inbox: *inbox}
	r.open()
	defer r.killAll()

	for round := range *rounds {
		r.inflictAll(round%2, *patience)
	}
	r.drain(*patience)
	if !r.judge() {
		fmt.Println("the log is in", dir)
		return 1
	}
	must.Do(os.RemoveAll(dir))
	return 0
}

func (r *bankRun) open() {
	r.db = must.Get(sql.Open(r.database.Driver, r.database.DSN))
	r.db.SetMaxIdleConns(0) // they would not outlive a crash
	must.Get(r.db.Exec(must.Get(outbox.Schema(outbox.PostgreSQL)) + bankTables))
	must.Get(r.db.Exec("INSERT INTO accounts (id) SELECT n::text FROM generate_series(0, $1::int - 1) n", accounts))
	for _, job := range []string{consumerJob, relayJob, writerJob} {
		r.tellers[job] = &[2]*child.Process{r.start(job), r.start(job)}
	}
}

func (r *bankRun) start(job string) *child.Process {
	config := r.config
	config.Job = job
	return must.Get(child.Start(bankRole, r.log, string(must.Get(json.Marshal(config)))))
}

func (r *bankRun) killAll() {
	for _, pair := range r.tellers {
		pair[0].Kill()
		pair[1].Kill()
	}
}

// pause replaces the processes that have ended, as a supervisor would, and waits.
func (r *bankRun) pause(d time.Duration) {
	for job, pair := range r.tellers {
		for i, p := range pair {
			if p.Exited() {
				pair[i] = r.start(job)
			}
		}
	}
	if !providerkit.Sleep(r.ctx, d) {
		panic(fmt.Errorf("the run was cut short: %w", r.ctx.Err()))
	}
}

func (r *bankRun) count(query string) (n int64) {
	must.Do(r.db.QueryRow(query).Scan(&n))
	return n
}

// inflictAll goes through the faults. Each comes while money is moving. which picks the process of each job.
func (r *bankRun) inflictAll(which int, patience time.Duration) {
	freeze := func(job string, d time.Duration) {
		p := r.tellers[job][which]
		p.Signal(syscall.SIGSTOP)
		defer p.Signal(syscall.SIGCONT)
		r.pause(d)
	}
	killBoth := func(job string) {
		r.tellers[job][0].Kill()
		r.tellers[job][1].Kill()
	}
	for _, fault := range []struct {
		name    string
		inflict func()
	}{
		{"kill a writer", func() { r.tellers[writerJob][which].Kill() }},
		{"kill a relay", func() { r.tellers[relayJob][which].Kill() }},
		{"crash the database", func() {
			r.database.Crash()
			r.pause(time.Second)
			must.Do(r.database.Start())
		}},
		{"kill the consumers", func() { killBoth(consumerJob) }},
		{"freeze a relay past its leases", func() { freeze(relayJob, 13*time.Second) }},
		{"kill the broker", func() {
			r.broker.Kill(0)
			r.pause(2 * time.Second)
			must.Do(r.broker.Restart(0))
		}},
		{"freeze a consumer", func() { freeze(consumerJob, 3*time.Second) }},
		{"kill a consumer", func() { r.tellers[consumerJob][which].Kill() }},
		{"kill the relays and the writers", func() {
			killBoth(relayJob)
			killBoth(writerJob)
		}},
	} {
		target := r.count("SELECT count(*) FROM credits") + 200
		for from := time.Now(); r.count("SELECT count(*) FROM credits") < target; r.pause(100 * time.Millisecond) {
			if time.Since(from) > patience {
				panic(fmt.Errorf("too little was credited in %v; the log is %s", patience, r.log.Name()))
			}
		}
		fmt.Fprintln(r.log, time.Now().Format(time.TimeOnly), "FAULT:", fault.name)
		fault.inflict()
		r.faults++
	}
}

// drain ends the writers, and waits until nothing is left or nothing moves.
func (r *bankRun) drain(patience time.Duration) {
	writers := r.tellers[writerJob]
	delete(r.tellers, writerJob)
	writers[0].Kill()
	writers[1].Kill()
	const left = countLost + " + (SELECT count(*) FROM evgen_outbox) + (SELECT count(*) FROM evgen_delayed)"
	last := int64(-1)
	for movedAt := time.Now(); last != 0 && time.Since(movedAt) < patience; {
		r.pause(time.Second)
		if n := r.count(left); n != last {
			last = n
			movedAt = time.Now()
		}
	}
	r.pause(2 * time.Second) // for repeats that are still on their way
}

// judge prints the verdict, and reports whether it is clean.
func (r *bankRun) judge() bool {
	r.killAll()
	imbalance := r.count("SELECT sum(cents)::bigint FROM accounts")
	lost := r.count(countLost)
	reordered := r.count(countReordered)
	phantom := r.count(countPhantom)
	doubled := r.count(countDoubled)
	fmt.Printf("transfers=%d faults=%d imbalance=%d\n", r.count("SELECT count(*) FROM transfers"), r.faults, imbalance)
	fmt.Printf("lost=%d reordered=%d phantom=%d doubled=%d\n", lost, reordered, phantom, doubled)
	return imbalance == 0 && lost+reordered+phantom+doubled == 0
}
