package kafka

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// topicID tells a topic from earlier and later ones of the same name.
type topicID struct {
	// cluster is a checksum of the cluster's id.
	cluster uint32
	// uuid is zero where the broker is older than Kafka 2.8.
	uuid [16]byte
}

func newTopicID(cluster *string, uuid [16]byte) topicID {
	id := topicID{uuid: uuid}
	if cluster != nil {
		id.cluster = crc32.ChecksumIEEE([]byte(*cluster))
	}
	return id
}

// String writes the uuid as Kafka's tools do.
func (id topicID) String() string {
	return fmt.Sprintf("%08x:%s", id.cluster, base64.RawURLEncoding.EncodeToString(id.uuid[:]))
}

func parseTopicID(text string) (id topicID, ok bool) {
	clusterText, uuidText, _ := strings.Cut(text, ":")
	cluster, err := strconv.ParseUint(clusterText, 16, 32)
	if err != nil {
		return topicID{}, false
	}
	uuid, err := base64.RawURLEncoding.DecodeString(uuidText)
	if err != nil || len(uuid) != len(id.uuid) {
		return topicID{}, false
	}
	return topicID{cluster: uint32(cluster), uuid: [16]byte(uuid)}, true
}

// conflicts reports whether two ids are known to be of different topics in one cluster.
// A topic in another cluster is taken for a mirror, to which offsets were copied on purpose.
func (id topicID) conflicts(other topicID) bool {
	return id.cluster == other.cluster && uuidsDiffer(id.uuid, other.uuid)
}

func uuidsDiffer(a, b [16]byte) bool {
	var unknown [16]byte
	return a != b && a != unknown && b != unknown
}
