// Evgen-broker runs a local broker to develop against: NATS with JetStream, or a stand-in for Kafka.
//
// It is a program of its own so that evgen does not have to build a server.
// It exits 0 once it is interrupted, 1 if the broker cannot start and 2 on a wrong call.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

const usage = `Evgen-broker runs a local broker until it is interrupted. It is for development:
it has no users and no TLS, and listens on loopback unless told otherwise.

Usage:
  evgen-broker [nats|kafka] [flags]

Flags:
`

// usageError is a wrong call.
type usageError struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	switch {
	case err == nil || errors.Is(err, pflag.ErrHelp):
	case errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "evgen-broker: %v\nRun 'evgen-broker --help' for usage.\n", err)
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "evgen-broker:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := pflag.NewFlagSet("evgen-broker", pflag.ContinueOnError)
	listen := flags.String("listen", "", "the `HOST:PORT` to listen on (default 127.0.0.1:4222, or 127.0.0.1:9092 for kafka)")
	store := flags.String("store", "", "keep the events in `DIR` for the next run; by default they end with this one")
	registry := flags.String("registry", "", "also run a stand-in for Confluent's schema registry on this `HOST:PORT`, such as :8081")
	flags.Usage = func() { fmt.Fprint(stdout, usage, flags.FlagUsages()) }
	if err := flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return err
	} else if err != nil {
		return usageError{err}
	}
	kind, known := kinds[cmp.Or(flags.Arg(0), "nats")]
	if !known || flags.NArg() > 1 {
		names := slices.Sorted(maps.Keys(kinds))
		return usageError{fmt.Errorf("there is no broker %q: use %s", strings.Join(flags.Args(), " "), strings.Join(names, " or "))}
	}
	address, err := resolve(cmp.Or(*listen, ":"+kind.port))
	if err != nil {
		return usageError{fmt.Errorf("--listen: %w", err)}
	}
	servers := []local{{"listening on", address, kind.start}}
	if *registry != "" {
		if *store != "" {
			return usageError{errors.New("--registry keeps its schemas in memory, so the events in --store could not be read again")}
		}
		address, err = resolve(*registry)
		if err != nil {
			return usageError{fmt.Errorf("--registry: %w", err)}
		}
		servers = append(servers, local{"schema registry on", address, startRegistry})
	}
	return serve(ctx, servers, *store, stdout, stderr)
}

// local is a server to run.
type local struct {
	label   string
	address *net.TCPAddr
	start   startFunc
}

// serve runs the servers until ctx ends.
func serve(ctx context.Context, servers []local, store string, stdout, stderr io.Writer) (err error) {
	var announcement strings.Builder
	for _, s := range servers {
		url, stop, startErr := s.start(s.address, store)
		if startErr != nil && strings.Contains(startErr.Error(), syscall.EADDRINUSE.Error()) { // nats-server gives only the text
			return fmt.Errorf("%s is in use, perhaps by a broker that runs already: stop that, or choose another port", s.address)
		}
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
		if !s.address.IP.IsLoopback() {
			fmt.Fprintf(stderr, "warning: whoever can reach %s can read and write all that is there\n", url)
		}
		fmt.Fprintln(&announcement, s.label, url)
	}
	fmt.Fprint(stdout, announcement.String())
	<-ctx.Done()
	return nil
}

// resolve reads HOST:PORT. With no host it means loopback, and not every interface.
func resolve(hostPort string) (*net.TCPAddr, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	return net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}
