package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/bank"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

//go:generate go -C ../.. tool evgen generate bench/chaos/bank.asyncapi.yaml --out bench/chaos/bank

const bankRole = "bank"

// The jobs of the bank's processes.
const (
	writerJob   = "writer"
	relayJob    = "relay"
	consumerJob = "consumer"
)

const accounts = 50

// bankConfig is the argument of one of the bank's processes.
type bankConfig struct {
	Job, DSN, URL string
	Inbox         bool
}

// teller is one process of the bank: generated code, with default settings.
type teller struct {
	bankConfig
	db  *sql.DB
	box *outbox.Box[*sql.Tx]
	pub *bank.Publisher
}

func runTeller(args []string) (err error) {
	var t teller
	if err := json.Unmarshal([]byte(args[0]), &t.bankConfig); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		child.Answer(func(string) any { return "" })
		stop()
	}()
	t.db, err = sql.Open("pgx", t.DSN)
	if err != nil {
		return err
	}
	t.db.SetMaxOpenConns(8)
	t.db.SetMaxIdleConns(8)
	t.box, err = outbox.Open(ctx, t.db, outbox.PostgreSQL)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil)).With(t.Job, os.Getpid())
	b, err := bank.Connect(ctx, bus.URL(t.URL), bus.WithLogger(log))
	if err != nil {
		return err
	}
	t.pub = bank.NewPublisher(b)

	switch {
	case t.Job == relayJob:
		return b.Run(ctx, t.box.Relay())
	case t.Job == consumerJob && t.Inbox:
		return b.Run(ctx, bank.CreditMoney(t.credit, t.box.Once()), bank.FileReceipt(t.file, t.box.Once()))
	case t.Job == consumerJob:
		return b.Run(ctx, bank.CreditMoney(t.credit), bank.FileReceipt(t.file))
	}
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for providerkit.Sleep(ctx, 20*time.Millisecond) {
				if err := t.transfer(ctx); err != nil && !errors.Is(err, errPlanned) {
					providerkit.Sleep(ctx, 200*time.Millisecond) // the database is down
				}
			}
		})
	}
	writers.Wait()
	return b.Close(context.Background())
}

// transfer takes money from one account, and publishes that it is on its way to another.
// Some transactions are rolled back after the publish, and some commit late.
func (t *teller) transfer(ctx context.Context) error {
	e := bank.MoneySent{ID: rand.Text(), From: fmt.Sprint(mathrand.N(accounts)), To: fmt.Sprint(mathrand.N(accounts)), Cents: 1 + mathrand.Int64N(999)}
	return t.box.Transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		const debit = `WITH debited AS (UPDATE accounts SET cents = cents - $3, version = version + 1 WHERE id = $2 RETURNING version)
			INSERT INTO transfers SELECT $1, version FROM debited RETURNING version`
		if err := tx.QueryRowContext(ctx, debit, e.ID, e.From, e.Cents).Scan(&e.Version); err != nil {
			return err
		}
		if _, err := t.pub.SendMoney(ctx, e); err != nil {
			return err
		}
		switch luck := mathrand.N(100); {
		case luck < 10:
			return errPlanned
		case luck < 13:
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
}

// credit puts the money in, and publishes a receipt, which is delayed for some. Some first attempts then fail.
func (t *teller) credit(ctx context.Context, e bank.MoneySentEvent) error {
	return t.box.Transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		const credit = `WITH credited AS (UPDATE accounts SET cents = cents + $2 WHERE id = $1)
			INSERT INTO credits (transfer, source, version) VALUES ($3, $4, $5) RETURNING id`
		sent := e.Payload
		var receipt bank.MoneyArrived
		if err := tx.QueryRowContext(ctx, credit, sent.To, sent.Cents, sent.ID, sent.From, sent.Version).Scan(&receipt.Credit); err != nil {
			return err
		}
		var options []bus.PublishOption
		if mathrand.N(4) == 0 {
			options = append(options, outbox.After(mathrand.N(2*time.Second)))
		}
		if _, err := t.pub.SendReceipt(ctx, receipt, options...); err != nil {
			return err
		}
		if e.Attempt == 1 && mathrand.N(100) == 0 {
			return errPlanned
		}
		return nil
	})
}

func (t *teller) file(ctx context.Context, e bank.MoneyArrivedEvent) error {
	return t.box.Transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO receipts VALUES ($1)", e.Payload.Credit)
		return err
	})
}
