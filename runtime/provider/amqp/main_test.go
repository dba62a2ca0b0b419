package amqp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
)

const (
	sizeLimit = 100000
	// deliveryLimit is the policy for queues with "limited" in their names.
	deliveryLimit = 3
)

// node is a broker that the tests share. It starts when the first one needs it.
type node struct {
	version string
	start   func(config ...string) (*amqptest.Server, error)
	config  []string

	once   sync.Once
	server *amqptest.Server
	err    error
}

var (
	rabbit3 = &node{version: "3", start: amqptest.Start}
	// The settings are the defaults of RabbitMQ 4.3.
	rabbit4 = &node{version: "4", start: amqptest.Start4, config: []string{
		"deprecated_features.permit.transient_nonexcl_queues = false",
		"deprecated_features.permit.global_qos = false",
	}}
	nodes = []*node{rabbit3, rabbit4}

	definitionsFile string
)

func TestMain(m *testing.M) {
	file, err := os.CreateTemp("", "definitions*.json")
	if err != nil {
		panic(err)
	}
	definitionsFile = file.Name()
	defer os.Remove(definitionsFile)
	if err := errors.Join(json.NewEncoder(file).Encode(definitions()), file.Close()); err != nil {
		panic(err)
	}
	m.Run()
	for _, n := range nodes {
		if n.server != nil {
			n.server.Close()
		}
	}
}

func (n *node) require(t *testing.T) *amqptest.Server {
	t.Helper()
	n.once.Do(func() {
		n.server, n.err = n.start(append(n.config, fmt.Sprint("max_message_size = ", sizeLimit), "load_definitions = "+definitionsFile)...)
	})
	amqptest.Require(t, n.err)
	return n.server
}

// broker returns the URL of a node, for a test that does not depend on the version.
func broker(t *testing.T) string { return rabbit3.require(t).URL() }

// onEachVersion runs a test beside others, with the URL of each node.
func onEachVersion(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	for _, n := range nodes {
		t.Run(n.version, func(t *testing.T) {
			t.Parallel()
			test(t, n.require(t).URL())
		})
	}
}

// as logs in as a service.
func as(user string) func(*provider.Config) {
	return func(c *provider.Config) {
		c.Application = user
		c.Credentials = provider.Credentials{User: user, Password: "secret"}
	}
}

func withoutCreation(c *provider.Config) { c.NoCreate = true }

type object = map[string]any

func definitions() object {
	users := []object{{"name": "guest", "password": "guest", "tags": []string{}}}
	for _, name := range []string{"ada", "billing", "shipping", "anyone", "nobody"} {
		users = append(users, object{"name": name, "password": "secret", "tags": []string{}})
	}
	return object{
		"users":  users,
		"vhosts": []object{{"name": "/"}, {"name": "shop"}, {"name": "empty"}},
		"permissions": []object{
			{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": "guest", "vhost": "empty", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": "ada", "vhost": "shop", "configure": `^(evgen\.|shop$)`, "write": `^(evgen\.|shop$|amq\.default$)`, "read": `^(evgen\.|shop$)`},
			{"user": "nobody", "vhost": "/", "configure": "^$", "write": "^$", "read": "^$"},
			documentedPermissions("billing", "billing"),
			documentedPermissions("shipping", "shipping"),
			documentedPermissions("anyone", "[^.]*"),
		},
		"policies": []object{
			{"vhost": "/", "name": "limit", "pattern": "limited", "apply-to": "queues", "priority": 0, "definition": object{"delivery-limit": deliveryLimit}},
		},
	}
}

// documentedPermissions reads the manual's example, with the pattern service in place of its service.
func documentedPermissions(user, service string) object {
	manual, err := os.ReadFile("../../../docs/rabbitmq.md")
	if err != nil {
		panic(err)
	}
	variable := func(name string) string {
		return string(regexp.MustCompile(`(?m)^` + name + `=['"](.*)['"]$`).FindSubmatch(manual)[1])
	}
	own := strings.ReplaceAll(variable("own"), "billing", service)
	permissions := object{"user": user, "vhost": "/"}
	for _, kind := range []string{"configure", "write", "read"} {
		permissions[kind] = strings.ReplaceAll(variable(kind), "$own", own)
	}
	return permissions
}
