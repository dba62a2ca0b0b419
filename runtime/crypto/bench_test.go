package crypto_test

import (
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"testing"
)

// The peer is AES-256-GCM alone, with a random nonce and no additional data.
func BenchmarkEncryption(b *testing.B) {
	const id, eventType = "0b0e8d3c-6f0a-4c57-9a55-1f6d2f3c4b5a", "order.created"
	r := keyring(b, fixtureKey)
	block, err := aes.NewCipher(fixtureKey.Secret)
	check(b, err)
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	check(b, err)
	for _, size := range []int{300, 1500, 30000} {
		payload, room := make([]byte, size), make([]byte, 0, size+256)
		frame, err := r.Seal(nil, payload, id, eventType)
		check(b, err)
		bare := gcm.Seal(nil, nil, payload, nil)
		run := func(name string, op func() error) {
			b.Run(fmt.Sprint(size, "/", name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := op(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("seal/evgen", func() error { _, err := r.Seal(room, payload, id, eventType); return err })
		run("seal/gcm", func() error { gcm.Seal(room, nil, payload, nil); return nil })
		run("open/evgen", func() error { _, _, _, err := r.Open(frame); return err })
		run("open/gcm", func() error { _, err := gcm.Open(nil, nil, bare, nil); return err })
	}
}
