package crypto

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source gives keys, for instance by having a KMS unwrap them.
type Source interface {
	// Keys returns all keys, the active one first.
	Keys(ctx context.Context) ([]Key, error)
}

// SourceFunc is a function as a [Source].
type SourceFunc func(ctx context.Context) ([]Key, error)

// Keys calls f.
func (f SourceFunc) Keys(ctx context.Context) ([]Key, error) { return f(ctx) }

// Load returns a keyring with the keys of s.
func Load(ctx context.Context, s Source) (*Keyring, error) {
	r := new(Keyring)
	if err := r.Refresh(ctx, s); err != nil {
		return nil, err
	}
	return r, nil
}

// Refresh adds the keys of s and activates the first. It removes none, and
// after an error the keyring encrypts as it did before.
func (r *Keyring) Refresh(ctx context.Context, s Source) error {
	keys, err := s.Keys(ctx)
	if err == nil && len(keys) == 0 {
		err = errors.New("there are none")
	}
	if err == nil {
		err = r.update(keys)
	}
	if err != nil {
		return fmt.Errorf("load keys: %w", err)
	}
	return nil
}

// Env returns the keys in an environment variable, as ID:BASE64 divided by commas.
func Env(name string) Source {
	return SourceFunc(func(context.Context) ([]Key, error) { return parse("$"+name, os.Getenv(name)) })
}

// File returns the keys in a file, as a line ID:BASE64 each. A # starts a comment.
func File(path string) Source {
	return SourceFunc(func(context.Context) ([]Key, error) {
		data, err := os.ReadFile(path)
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return nil, err
		}
		return parse(path, string(data))
	})
}

// parse reads a list of keys. Its errors quote none of it.
func parse(place, text string) ([]Key, error) {
	var keys []Key
	for n, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		for entry := range strings.SplitSeq(line, ",") {
			if strings.TrimSpace(entry) == "" {
				continue
			}
			id, encoded, _ := strings.Cut(entry, ":")
			id = strings.TrimSpace(id)
			secret, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if err != nil || len(secret) != KeySize || !validID.MatchString(id) {
				return nil, fmt.Errorf("%s:%d: key %d is not an id, a colon and %d bytes in base64; `openssl rand -base64 32` makes those", place, n+1, len(keys)+1, KeySize)
			}
			keys = append(keys, Key{id, secret})
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key", place)
	}
	return keys, nil
}
