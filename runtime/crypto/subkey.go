package crypto

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"sync/atomic"
)

// GCM with random nonces is safe for 2^32 messages under one key. So a user's
// key never encrypts: it derives subkeys, each from a random salt that travels
// in the frame, and each used for a small fraction of that number.
const (
	saltSize   = 24
	subkeyUses = 1 << 24
	subkeyInfo = "evgen payload v1"
	// maxOpened bounds the cached subkeys of one key. Each running publisher has one.
	maxOpened = 1024
)

// master is a user's key with its subkeys.
type master struct {
	id     string
	secret []byte
	// retired is guarded by Keyring.mu.
	retired bool

	sealing atomic.Pointer[subkey]
	// recent spares the usual run of frames from one publisher a look into opened.
	recent atomic.Pointer[subkey]
	mu     sync.Mutex
	opened map[[saltSize]byte]*subkey
}

type subkey struct {
	salt [saltSize]byte
	aead cipher.AEAD
	uses atomic.Int64
}

func (m *master) derive(salt [saltSize]byte) (*subkey, error) {
	key, err := hkdf.Key(sha256.New, m.secret, salt[:], subkeyInfo, KeySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &subkey{salt: salt, aead: aead}, err
}

// forSealing returns a subkey that has a use left, and counts the use.
func (m *master) forSealing() (*subkey, error) {
	for {
		current := m.sealing.Load()
		if current != nil && current.uses.Add(1) <= subkeyUses {
			return current, nil
		}
		var salt [saltSize]byte
		rand.Read(salt[:])
		fresh, err := m.derive(salt)
		if err != nil {
			return nil, err
		}
		m.sealing.CompareAndSwap(current, fresh)
	}
}

// forOpening returns the subkey for a salt.
func (m *master) forOpening(salt [saltSize]byte) (s *subkey, err error) {
	s = m.recent.Load()
	if s != nil && s.salt == salt {
		return s, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s = m.opened[salt]
	if s == nil {
		s, err = m.derive(salt)
		if err != nil {
			return nil, err
		}
		if m.opened == nil || len(m.opened) >= maxOpened {
			m.opened = map[[saltSize]byte]*subkey{}
		}
		m.opened[salt] = s
	}
	m.recent.Store(s)
	return s, nil
}
