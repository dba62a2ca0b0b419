package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestTLSAndSASL(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its loopback certificate
	web.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(web.Certificate())
	const password = "s3cr3t"
	r := fakeCluster(t, kafkatest.Options{Fake: []kfake.Opt{
		kfake.TLS(&tls.Config{Certificates: web.TLS.Certificates}), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "pat", password),
		kfake.Superuser("SCRAM-SHA-256", "sam", password),
		kfake.Superuser("SCRAM-SHA-512", "sue", password),
	}})
	for _, c := range []struct {
		scheme, user, password string
		tls                    *tls.Config
		failure                string
	}{
		{"plain", "pat", password, trusting, ""},
		{"scramSha256", "sam", password, trusting, ""},
		{"scramSha512", "sue", password, trusting, ""},
		{"userPassword", "pat", password, trusting, ""},
		{"userPassword", "sam", password, trusting, ""},
		{"scramSha512", "pat", password, trusting, "SCRAM-SHA-512"},
		{"plain", "pat", password + "x", trusting, "PLAIN"},
		{"plain", "", "", trusting, "no user or token"},
		{"plain", "pat", password, nil, "certificate"},
		{"gssapi", "pat", password, trusting, "gssapi"},
	} {
		p, err := Dial(r.ctx, provider.Config{
			Hosts: r.hosts, TLS: c.tls, Credentials: provider.Credentials{User: c.user, Password: c.password},
			Server: provider.Server{Protocol: "kafka-secure", Security: []provider.SecurityScheme{{Type: c.scheme}}},
		})
		if err == nil {
			channel := r.channel("-"+c.scheme+c.user, 1)
			r.publish(p.(*conn), channel, "a")
			r.subscribe(p.(*conn), r.group(channel)).expect("a")
			r.must(p.Close(r.ctx))
		}
		if (err == nil) != (c.failure == "") || err != nil && (!strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), password)) {
			t.Errorf("%s as %q: got %v, want %q", c.scheme, c.user, err, c.failure)
		}
	}
}

func TestCredentialsMustFitASecurityScheme(t *testing.T) {
	user := provider.Credentials{User: "u", Password: "p"}
	token := provider.Credentials{Token: "t"}
	const anyPassword = "SCRAM-SHA-512 SCRAM-SHA-256 PLAIN"
	for _, c := range []struct {
		schemes string
		given   provider.Credentials
		want    string
	}{
		{"", token, "OAUTHBEARER"},
		{"oauth2", token, "OAUTHBEARER"},
		{"scramSha256 oauth2", token, "OAUTHBEARER"},
		{"scramSha256 oauth2", user, "SCRAM-SHA-256"},
		{"", user, anyPassword},
		{"X509", user, anyPassword},
		{"gssapi userPassword", user, anyPassword},
		{"gssapi X509", user, ""},
		{"gssapi", token, ""},
		{"oauth2", user, ""},
		{"scramSha512", token, ""},
	} {
		config := provider.Config{Credentials: c.given}
		for scheme := range strings.FieldsSeq(c.schemes) {
			config.Server.Security = append(config.Server.Security, provider.SecurityScheme{Type: scheme})
		}
		got, err := mechanisms(config)
		var names []string
		for _, m := range got {
			names = append(names, m.Name())
		}
		if strings.Join(names, " ") != c.want || errors.Is(err, provider.ErrUnsupported) != (c.want == "") {
			t.Errorf("%q as %q: got %v, %v; want %q", c.schemes, c.given.User, names, err, c.want)
		}
	}
}

func TestEachLoginAsksForTheCurrentCredentials(t *testing.T) {
	for _, scheme := range []string{"oauth2", "plain", "scramSha256", "scramSha512"} {
		calls := 0
		logins, err := mechanisms(provider.Config{
			Server:      provider.Server{Security: []provider.SecurityScheme{{Type: scheme}}},
			Credentials: provider.Credentials{User: "stale", Token: "stale"},
			RenewCredentials: func(context.Context) (provider.Credentials, error) {
				calls++
				fresh := fmt.Sprint("fresh", calls)
				return provider.Credentials{User: fresh, Token: fresh}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"fresh1", "fresh2"} {
			if _, sent, err := logins[0].Authenticate(t.Context(), "broker"); err != nil || !strings.Contains(string(sent), want) {
				t.Errorf("%s: sent %q, %v; want %s", scheme, sent, err, want)
			}
		}
	}
}

func (r *rig) dialWith(options ...kgo.Opt) *conn {
	r.Helper()
	p, err := Dialer(options...)(r.ctx, provider.Config{Hosts: r.hosts})
	r.must(err)
	r.Cleanup(func() { r.must(p.Close(r.ctx)) })
	return p.(*conn)
}

func TestTheClientsCompressionAndLoginCanBeChosen(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Fake: []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "pat", "secret")}})
	login := kgo.SASL(plain.Auth{User: "pat", Pass: "secret"}.AsMechanism())
	channel := r.channel("", 1)
	r.publish(r.dialWith(login, kgo.ProducerBatchCompression(kgo.GzipCompression())), channel, strings.Repeat("a", 1000))
	record := r.raw(login, kgo.ConsumeTopics(channel.Address)).PollFetches(r.ctx).Records()[0]
	if got := record.Attrs.CompressionType(); got != uint8(kgo.CodecGzip) {
		t.Errorf("compression %d", got)
	}
}

func TestOptionsThatBreakTheGuaranteesAreRefused(t *testing.T) {
	for name, options := range map[string][]kgo.Opt{
		"ConsumerGroup":      {kgo.ConsumerGroup("g")},
		"ConsumeTopics":      {kgo.ConsumeTopics("t")},
		"InstanceID":         {kgo.InstanceID("i")},
		"ServerSideBalancer": {kgo.ServerSideBalancer()},
		"TransactionalID":    {kgo.TransactionalID("t")},
		"ManualFlushing":     {kgo.ManualFlushing()},
		"RequiredAcks":       {kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()},
	} {
		if _, err := checkOptions(options); !errors.Is(err, provider.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAConsumerJoinsUnderItsClientID(t *testing.T) {
	r := anyCluster(t)
	c, s := r.dial(), r.group(r.channel("", 1))
	s.ClientID = "billing-eu"
	r.publish(c, s.Channel, "a")
	r.subscribe(c, s).expect("a")
	groups, err := r.admin().DescribeGroups(r.ctx, s.Group)
	r.must(err)
	if members := groups[s.Group].Members; len(members) != 1 || members[0].ClientID != s.ClientID {
		t.Errorf("members = %+v", members)
	}
}
