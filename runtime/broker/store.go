package broker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Store keeps one broker's state, which is a JSON text with a format version.
type Store interface {
	// Load returns what was last saved, or an error that wraps [fs.ErrNotExist] if nothing ever was.
	Load(ctx context.Context) ([]byte, error)
	// Save replaces the state, wholly or not at all.
	Save(ctx context.Context, state []byte) error
}

// MemoryStore is a [Store] that ends with the process. The zero value is ready.
type MemoryStore struct {
	mu    sync.Mutex
	state []byte
}

// Load implements [Store].
func (m *MemoryStore) Load(context.Context) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state == nil {
		return nil, fs.ErrNotExist
	}
	return slices.Clone(m.state), nil
}

// Save implements [Store].
func (m *MemoryStore) Save(_ context.Context, state []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = slices.Clone(state)
	return nil
}

// FileStore is a [Store] in the file at this path, which only its owner may read. A crash leaves the old state or the new.
type FileStore string

// Load implements [Store].
func (f FileStore) Load(context.Context) ([]byte, error) { return os.ReadFile(string(f)) }

// Save implements [Store].
func (f FileStore) Save(_ context.Context, state []byte) error {
	path := string(f)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a rename would replace the link itself
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(state)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	// This makes the rename outlast a power cut. Not every system can sync a folder, and the state is in place either way.
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// origin says where a store is, for an error.
func origin(s Store) string {
	if path, ok := s.(FileStore); ok {
		return " from " + string(path)
	}
	return ""
}
