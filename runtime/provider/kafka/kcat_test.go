package kafka

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func (r *rig) kcat(input string, args ...string) string {
	r.Helper()
	if _, err := exec.LookPath("kcat"); err != nil {
		if os.Getenv("CI") != "" {
			r.Fatal(err)
		}
		r.Skip("kcat is missing; on Debian: apt-get install kcat")
	}
	cmd := exec.CommandContext(r.ctx, "kcat", append(args, "-b", strings.Join(r.hosts, ","))...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), r.Output()
	out, err := cmd.Output()
	r.must(err)
	return string(out)
}

func TestKcatReadsOurEvents(t *testing.T) {
	r := anyCluster(t)
	channel := r.channel("", 1)
	_, err := r.dial().Publish(r.ctx, &provider.Outgoing{Channel: channel, Message: provider.Message{
		Address: channel.Address, Key: "o-1", ContentType: "application/json",
		Headers: provider.Headers{{Name: "ce_type", Value: "order.created"}}, Body: []byte(`{"id":"o-1"}`),
	}})
	r.must(err)
	r.equal([]string{r.kcat("", "-C", "-q", "-c1", "-t", channel.Address, "-f", "%k|%h|%s")},
		`o-1|ce_type=order.created,content-type=application/json|{"id":"o-1"}`)
}

// murmur2_random is librdkafka's copy of the Java client's partitioner.
func TestKcatEventsArriveInThePartitionsThatWeChoose(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 7)
	r.provision(c, channel)
	var keys []string
	input := ""
	for i := range 40 {
		key := fmt.Sprint("ké", strings.Repeat("y", i%5), i)
		keys, input = append(keys, key), input+key+":"+key+"\n"
	}
	r.kcat(input, "-P", "-K:", "-t", channel.Address, "-H", "content-type=text/plain", "-H", "ce_id=1", "-X", "partitioner=murmur2_random")
	in := r.subscribe(c, r.group(channel))
	for _, d := range in.expect(keys...) {
		m := d.Message()
		ours, err := c.Publish(r.ctx, outgoing(channel, channel.Address, m.Key))
		r.must(err)
		if ours.Partition != m.Position.Partition || m.ContentType != "text/plain" || !slices.Equal(m.Headers, provider.Headers{{Name: "ce_id", Value: "1"}}) {
			t.Errorf("we chose partition %d for %+v", ours.Partition, m)
		}
	}
}
