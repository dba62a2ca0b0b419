// Package crypto encrypts payloads with AES-256-GCM, under keys that can change
// while the bus runs. Pass a [Keyring] to bus.WithKeys.
package crypto

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
)

// KeySize is the length of a secret in bytes.
const KeySize = 32

// Key is a secret with the id that frames know it by. It prints as its id.
type Key struct {
	// ID is 1 to 64 letters, digits, dots, dashes and underscores. It is not secret.
	ID     string
	Secret []byte
}

// NewKey returns a random key.
func NewKey(id string) Key {
	secret := make([]byte, KeySize)
	rand.Read(secret)
	return Key{id, secret}
}

func (k Key) String() string { return "key " + k.ID }

// GoString hides the secret from %#v.
func (k Key) GoString() string { return k.String() }

// MarshalText hides the secret from loggers and encoders.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

var validID = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// Keyring holds the active key, which encrypts, and any others, which only
// decrypt. It is safe for concurrent use.
type Keyring struct {
	// mu orders changes. Sealing and opening read the pointers and take no lock.
	mu     sync.Mutex
	keys   atomic.Pointer[map[string]*master]
	active atomic.Pointer[master]
}

// NewKeyring returns a keyring that encrypts with active, and decrypts with it and the others.
func NewKeyring(active Key, others ...Key) (*Keyring, error) {
	r := new(Keyring)
	if err := r.update(append([]Key{active}, others...)); err != nil {
		return nil, err
	}
	return r, nil
}

// Generate returns a keyring with one random key, for tests. What it encrypts
// cannot be read once the process has ended.
func Generate() *Keyring {
	r, _ := NewKeyring(NewKey("generated")) // the id and size are right
	return r
}

// Add makes a key available for decrypting. Adding the same key again does nothing.
func (r *Keyring) Add(k Key) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.add([]Key{k})
}

// add adds all of keys or none.
func (r *Keyring) add(keys []Key) error {
	all := r.snapshot()
	for _, k := range keys {
		switch old := all[k.ID]; {
		case !validID.MatchString(k.ID):
			return fmt.Errorf("a key's id must be 1 to 64 letters, digits, dots, dashes or underscores")
		case len(k.Secret) != KeySize:
			return fmt.Errorf("%s has %d bytes and needs %d", k, len(k.Secret), KeySize)
		case old == nil:
			all[k.ID] = &master{id: k.ID, secret: bytes.Clone(k.Secret)}
		case subtle.ConstantTimeCompare(old.secret, k.Secret) == 0:
			return fmt.Errorf("%s exists with another secret: give the new one a new id", k)
		}
	}
	r.keys.Store(&all)
	return nil
}

func (r *Keyring) snapshot() map[string]*master {
	all := map[string]*master{}
	if keys := r.keys.Load(); keys != nil {
		maps.Copy(all, *keys)
	}
	return all
}

// Activate encrypts with the key id from now on. Add it to every consumer first.
func (r *Keyring) Activate(id string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.activate(id)
}

func (r *Keyring) activate(id string) error {
	k := r.snapshot()[id]
	switch {
	case k == nil:
		return fmt.Errorf("there is no key %s", id)
	case k.retired:
		return fmt.Errorf("key %s is retired", id)
	}
	r.active.Store(k)
	return nil
}

// update adds keys and activates the first.
func (r *Keyring) update(keys []Key) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.add(keys); err != nil {
		return err
	}
	return r.activate(keys[0].ID)
}

// Retire keeps a key from ever encrypting again. It still decrypts.
func (r *Keyring) Retire(id string) error {
	return r.changeInactive(id, func(all map[string]*master) { all[id].retired = true })
}

// Remove forgets a key. Events and dead letters under it can no longer be read.
func (r *Keyring) Remove(id string) error {
	return r.changeInactive(id, func(all map[string]*master) { delete(all, id) })
}

func (r *Keyring) changeInactive(id string, change func(map[string]*master)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.snapshot()
	switch all[id] {
	case nil:
		return fmt.Errorf("there is no key %s", id)
	case r.active.Load():
		return fmt.Errorf("key %s is active: activate another first", id)
	}
	change(all)
	r.keys.Store(&all)
	return nil
}

// Active returns the id of the key that encrypts, or "" if there is none.
func (r *Keyring) Active() string {
	if k := r.active.Load(); k != nil {
		return k.id
	}
	return ""
}

// IDs returns the ids of all keys, sorted.
func (r *Keyring) IDs() []string { return slices.Sorted(maps.Keys(r.snapshot())) }
