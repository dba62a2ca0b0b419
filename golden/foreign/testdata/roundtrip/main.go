// Command roundtrip decodes and encodes payloads with generated packages. The
// test that runs it supplies catalogs.go and the packages.
package main

import (
	"encoding/json"
	"log"
	"os"
)

func main() {
	var trials []struct {
		Catalog, Message int
		Payload          []byte
		Failure          string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&trials); err != nil {
		log.Fatal(err)
	}
	for i := range trials {
		t := &trials[i]
		m := catalogs[t.Catalog].All()[t.Message]
		v, err := m.Decode(t.Payload)
		if err == nil {
			_, err = m.JSON(t.Payload)
		}
		if err == nil {
			t.Payload, err = m.Encode(v)
		}
		if err != nil {
			t.Failure = err.Error()
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(trials); err != nil {
		log.Fatal(err)
	}
}
