package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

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

func TestATokenIsSentAsOAuthBearer(t *testing.T) {
	got, err := mechanisms(provider.Config{Credentials: provider.Credentials{Token: "t"}})
	if err != nil || len(got) != 1 || got[0].Name() != "OAUTHBEARER" {
		t.Errorf("got %v, %v", got, err)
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
