package crypto_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/crypto"
)

var fixtureKey = crypto.Key{ID: "2027-01", Secret: bytes.Repeat([]byte{7}, crypto.KeySize)}

func keyring(t testing.TB, active crypto.Key, others ...crypto.Key) *crypto.Keyring {
	t.Helper()
	r, err := crypto.NewKeyring(active, others...)
	check(t, err)
	return r
}

func seal(t testing.TB, r *crypto.Keyring) []byte {
	t.Helper()
	frame, err := r.Seal(nil, []byte(`{"card":"4242"}`), "e1", "order.paid")
	check(t, err)
	return frame
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readAsDocumented follows "Format 1" in docs/encryption.md, and uses nothing of the package.
func readAsDocumented(t *testing.T, frame, secret []byte) string {
	rest := frame
	take := func(n int) (field []byte) {
		field, rest = rest[:n], rest[n:]
		return field
	}
	text := func() string {
		length := take(2)
		return string(take(int(length[0])<<8 | int(length[1])))
	}
	if start := take(5); !bytes.Equal(start, []byte{0xFF, 0x45, 0x56, 0x47, 0x01}) {
		t.Fatalf("the frame starts with % X", start)
	}
	salt := take(24)
	fields := []string{text(), text(), text()}
	additional := frame[:len(frame)-len(rest)]
	nonce := take(12)

	key, err := hkdf.Key(sha256.New, secret, salt, "evgen payload v1", 32)
	check(t, err)
	block, err := aes.NewCipher(key)
	check(t, err)
	gcm, err := cipher.NewGCM(block)
	check(t, err)
	payload, err := gcm.Open(nil, nonce, rest, additional)
	check(t, err)
	return strings.Join(append(fields, string(payload)), " ")
}

func TestFrameIsAsDocumented(t *testing.T) {
	if got := readAsDocumented(t, seal(t, keyring(t, fixtureKey)), fixtureKey.Secret); got != `2027-01 e1 order.paid {"card":"4242"}` {
		t.Errorf("got %s", got)
	}
}

func storedFrame(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/format1.hex")
	check(t, err)
	frame, err := hex.DecodeString(strings.TrimSpace(string(text)))
	check(t, err)
	return frame
}

func TestStoredFrameOpens(t *testing.T) {
	payload, id, eventType, err := keyring(t, fixtureKey).Open(storedFrame(t))
	if err != nil || string(payload) != `{"card":"4242"}` || id != "e1" || eventType != "order.paid" {
		t.Errorf("got %s, %s, %s, %v", payload, id, eventType, err)
	}
}

func TestNoChangedOrCutFrameOpens(t *testing.T) {
	r, frame := keyring(t, fixtureKey), storedFrame(t)
	for bit := range 8 * len(frame) {
		changed := bytes.Clone(frame)
		changed[bit/8] ^= 1 << (bit % 8)
		if _, _, _, err := r.Open(changed); err == nil {
			t.Errorf("it opens with bit %d changed", bit)
		}
		if _, _, _, err := r.Open(frame[:bit/8]); err == nil {
			t.Errorf("it opens cut to %d bytes", bit/8)
		}
	}
}
