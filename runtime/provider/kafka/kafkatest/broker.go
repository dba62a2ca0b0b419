package kafkatest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// clusterID can be any UUID in base64.
const clusterID = "ZXZnZW4ta2Fma2F0ZXN0AA"

// commonProperties keep a broker small and quick to fail over, and turn on SASL and ACLs.
const commonProperties = `
process.roles=broker,controller
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listener.security.protocol.map=PLAIN:PLAINTEXT,SASL:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=SCRAM-SHA-256
listener.name.sasl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
num.network.threads=1
num.io.threads=2
background.threads=2
group.coordinator.threads=1
log.cleaner.dedupe.buffer.size=4194304
log.cleaner.backoff.ms=1000
log.retention.check.interval.ms=1000
log.initial.task.delay.ms=1000
log.index.size.max.bytes=262144
offsets.topic.num.partitions=3
transaction.state.log.num.partitions=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=100
broker.heartbeat.interval.ms=1000
broker.session.timeout.ms=6000
`

// jvm runs classes from Kafka's jars.
type jvm struct {
	path  string
	flags []string
}

func findJava() (jvm, error) {
	home, err := daemon.Installed("kafka")
	if err != nil {
		return jvm{}, err
	}
	path, err := daemon.Find("default-jre-headless", "java")
	if err != nil {
		return jvm{}, err
	}
	jars, err := filepath.Glob(filepath.Join(home, "libs", "*.jar"))
	if err != nil {
		return jvm{}, err
	}
	return jvm{path: path, flags: []string{
		"-Xms64m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		// Java goes on without the archive if it is missing or does not fit.
		"-XX:SharedArchiveFile=" + filepath.Join(home, "classes.jsa"),
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-cp", strings.Join(jars, string(os.PathListSeparator)),
	}}, nil
}

func (j jvm) command(args ...string) *exec.Cmd {
	return exec.Command(j.path, slices.Concat(j.flags, args)...)
}

// broker is one node of an [Apache] cluster.
type broker struct {
	id             int
	java           jvm
	dir            string
	plainPort      string
	saslPort       string
	controllerPort string

	mu      sync.Mutex
	process *daemon.Process // nil while the broker is down
}

func (b *broker) propertiesFile() string { return filepath.Join(b.dir, "server.properties") }

func (b *broker) properties(cluster []*broker, extra map[string]string) string {
	var voters []string
	for _, peer := range cluster {
		voters = append(voters, fmt.Sprintf("%d@127.0.0.1:%s", peer.id, peer.controllerPort))
	}
	listeners := fmt.Sprintf("PLAIN://127.0.0.1:%s,SASL://127.0.0.1:%s", b.plainPort, b.saslPort)
	replicas := min(len(cluster), 3)

	var text strings.Builder
	text.WriteString(commonProperties)
	fmt.Fprintf(&text, "node.id=%d\n", b.id)
	fmt.Fprintf(&text, "log.dirs=%s\n", filepath.ToSlash(filepath.Join(b.dir, "data")))
	fmt.Fprintf(&text, "controller.quorum.voters=%s\n", strings.Join(voters, ","))
	fmt.Fprintf(&text, "listeners=%s,CONTROLLER://127.0.0.1:%s\n", listeners, b.controllerPort)
	fmt.Fprintf(&text, "advertised.listeners=%s\n", listeners)
	fmt.Fprintf(&text, "offsets.topic.replication.factor=%d\n", replicas)
	fmt.Fprintf(&text, "transaction.state.log.replication.factor=%d\n", replicas)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		fmt.Fprintf(&text, "%s=%s\n", name, extra[name])
	}
	return text.String()
}

// format writes the broker's settings and prepares its data directory.
func (b *broker) format(cluster []*broker, extra map[string]string) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(b.propertiesFile(), []byte(b.properties(cluster, extra)), 0o600); err != nil {
		return err
	}
	out, err := b.java.command("kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", b.propertiesFile()).CombinedOutput()
	if err != nil {
		return fmt.Errorf("format broker %d: %w\n%s", b.id, err, out)
	}
	return nil
}

// start runs the broker unless it runs already, and waits until it listens.
func (b *broker) start() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process != nil {
		return nil
	}
	process, err := daemon.Start(b.java.command("kafka.Kafka", b.propertiesFile()), filepath.Join(b.dir, "log"), b.plainPort, "")
	b.process = process
	return err
}

func (b *broker) end(signal func(*daemon.Process)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	signal(b.process)
	b.process = nil
}

// await repeats check, with a client that has all rights, until it passes.
func (b *broker) await(check func(context.Context, *kgo.Client) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:"+b.plainPort), kgo.MetadataMinAge(50*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		err := check(ctx, client)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("broker %d is not ready: %w", b.id, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
