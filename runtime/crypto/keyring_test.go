package crypto_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
)

func TestRotation(t *testing.T) {
	r := keyring(t, crypto.NewKey("old"))
	old := seal(t, r)
	next := crypto.NewKey("new")
	check(t, errors.Join(r.Add(next), r.Add(next), r.Activate("new"), r.Retire("old")))
	if _, _, _, err := keyring(t, next).Open(seal(t, r)); err != nil {
		t.Errorf("the new key does not encrypt: %v", err)
	}
	if _, _, _, err := r.Open(old); err != nil {
		t.Errorf("a retired key does not decrypt: %v", err)
	}
	for want, err := range map[string]error{
		"is retired":     r.Activate("old"),
		"no key other":   r.Activate("other"),
		"is active":      r.Remove("new"),
		"another secret": r.Add(crypto.NewKey("new")),
		"needs 32":       r.Add(crypto.Key{ID: "short", Secret: make([]byte, 16)}),
		"id must be":     r.Add(crypto.NewKey("a b")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	check(t, r.Remove("old"))
	if _, _, _, err := r.Open(old); !errors.Is(err, bus.ErrUnknownKey) {
		t.Errorf("after Remove: %v", err)
	}
}

var secret = base64.StdEncoding.EncodeToString(fixtureKey.Secret)

func TestKeysLoadAsPeopleSaveThem(t *testing.T) {
	clean := "# newest first\nb:" + secret + "\n2027-01: " + secret + " # old\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	check(t, err)
	t.Setenv("KEYS", "b:"+secret+", 2027-01:"+secret)
	sources := []crypto.Source{crypto.Env("KEYS")}
	for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		path := filepath.Join(t.TempDir(), "keys")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		sources = append(sources, crypto.File(path))
	}
	for i, source := range sources {
		r, err := crypto.Load(t.Context(), source)
		check(t, err)
		if _, _, _, err := r.Open(storedFrame(t)); err != nil || r.Active() != "b" || !slices.Equal(r.IDs(), []string{"2027-01", "b"}) {
			t.Errorf("source %d: %s of %v, %v", i, r.Active(), r.IDs(), err)
		}
	}
}

func TestBadKeysChangeNothingAndAreNotQuoted(t *testing.T) {
	r := keyring(t, fixtureKey)
	for _, text := range []string{"", secret, "a:" + secret + ",b:" + secret[4:]} {
		t.Setenv("KEYS", text)
		err := r.Refresh(t.Context(), crypto.Env("KEYS"))
		if err == nil || !strings.Contains(err.Error(), "$KEYS") || strings.Contains(err.Error(), secret[8:16]) || len(r.IDs()) != 1 {
			t.Errorf("%q: %v, leaving %v", text, err, r.IDs())
		}
	}
}

func TestSecretDoesNotPrint(t *testing.T) {
	encoded, err := json.Marshal(fixtureKey)
	check(t, err)
	if got := fmt.Sprintf("%v %+v %#v %s", fixtureKey, fixtureKey, fixtureKey, encoded); got != `key 2027-01 key 2027-01 key 2027-01 "key 2027-01"` {
		t.Errorf("got %s", got)
	}
}
