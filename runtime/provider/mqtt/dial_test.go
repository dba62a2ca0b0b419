package mqtt_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestCredentials(t *testing.T) {
	passwords := file(t, "ada:secret\nevgen:an-api-key\n")
	daemon.Require(t, exec.Command("mosquitto_passwd", "-U", passwords).Run())
	eachVersion(t, []string{"allow_anonymous false", "password_file " + passwords}, func(t *testing.T, url string) {
		as := func(secrets provider.Credentials) func(*provider.Config) {
			return func(c *provider.Config) { c.Credentials = secrets }
		}
		for _, wrong := range []provider.Credentials{{}, {User: "ada", Password: "wrong-secret"}} {
			if _, err := rig.Dial(t, url, as(wrong)); err == nil || !strings.Contains(strings.ToLower(err.Error()), "authori") || strings.Contains(err.Error(), "wrong-secret") {
				t.Errorf("user %q: got %v", wrong.User, err)
			}
		}
		c := channel(mqttbinding.Operation{})
		r := rig.Connect(t, url, as(provider.Credentials{User: "ada", Password: "secret"})).Read(rig.Group(c, "g"))
		rig.Connect(t, url, as(provider.Credentials{Token: "an-api-key"})).Send(c, "a")
		r.Expect("a")
	})
}

// Many brokers give a user the document's topics and no others.
func TestUserWithNoAccessToEvgensTopics(t *testing.T) {
	eachVersion(t, []string{"acl_file " + file(t, "topic readwrite shop/#\n")}, func(t *testing.T, url string) {
		p, c := rig.Connect(t, url), &provider.Channel{Name: "c", Address: "shop/orders"}
		_, err := p.Provision(c, rig.Group(c, "g"))
		rig.Must(t, err)
		p.Read(rig.Group(c, "g")).Close()
		p.Send(c, "while away")
		p.Read(rig.Group(c, "g")).Expect("while away")

		if err := p.Store().PutDeadLetter(rig.Context(t), c, &provider.DeadLetter{ID: "1"}); err == nil || !strings.Contains(err.Error(), "allow it evgen/+/default/#") {
			t.Errorf("a dead letter: got %v", err)
		}
		// Only MQTT 5 lets a broker say so.
		if p.Capabilities().Headers && p.Try(rig.Message(channel(mqttbinding.Operation{}), "a")) == nil {
			t.Error("a forbidden publish succeeded")
		}
		inside := rig.Connect(t, url+"&prefix=shop/evgen")
		inside.StoreLetters(rig.Group(c, "g"), "letter")
		inside.ExpectLetters(c, "letter")
	})
}

func TestLetterThatIsNotRetainedIsAnError(t *testing.T) {
	eachVersion(t, []string{"acl_file " + file(t, "topic readwrite evgen/sync/#\n")}, func(t *testing.T, url string) {
		l := &provider.DeadLetter{ID: "1", Group: "g"}
		if err := rig.Connect(t, url).Store().PutDeadLetter(rig.Context(t), channel(mqttbinding.Operation{}), l); err == nil {
			t.Error("the broker dropped the letter, and its event would be acked")
		}
	})
}

func TestMoreLettersThanTheBrokerQueues(t *testing.T) {
	t.Parallel()
	p, s := rig.Connect(t, mqtttest.Run(t, "max_queued_messages 1000").URL()), rig.Group(channel(mqttbinding.Operation{}), "g")
	p.StoreLetters(s, rig.Numbers(0, 1100)...)
	p.ExpectLetters(s.Channel, rig.Numbers(0, 1100)...)
}

func TestMissingClientCertificateIsNotBlamedOnTheVersion(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(nil)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trust := server.Client().Transport.(*http.Transport).TLSClientConfig
	// The server's reset can overtake its alert, which leaves a client nothing to go by.
	rig.Eventually(t, "the server's reason", func() bool {
		_, err := rig.Dial(t, "mqtts://"+server.Listener.Addr().String(), func(c *provider.Config) { c.TLS = trust })
		return strings.HasSuffix(fmt.Sprint(err), "connect: remote error: tls: certificate required")
	})
}

func TestWrongURL(t *testing.T) {
	t.Parallel()
	url := mqtttest.Run(t).URL()
	for query, want := range map[string]string{
		"qos=1": `has "qos"`, "version=6": "neither 5 nor 3.1.1", "prefix=a/%23": "wildcard",
		"sessions=0": "from 1 to 64", "sessions=2&version=3.1.1": "MQTT 5",
	} {
		if _, err := rig.Dial(t, url+"?"+query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}
