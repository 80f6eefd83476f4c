package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"awf/internal/domain/secret"
	"awf/internal/ports"
)

const checkKeyBytes = 32

// checkKeyFile is the path of the file that holds the user's key for the checks of secrets.
type checkKeyFile string

// Find reads the key.
func (f checkKeyFile) Find() (secret.CheckKey, error) {
	key, err := os.ReadFile(string(f))
	if err != nil {
		return nil, err
	}
	if len(key) != checkKeyBytes {
		return nil, fmt.Errorf("%s is damaged; delete it", f)
	}
	return key, nil
}

// FindOrCreate reads the key, and creates it first if there is none. Processes that create it at once all get the same key.
func (f checkKeyFile) FindOrCreate() (secret.CheckKey, error) {
	key, err := f.Find()
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(dir, ".key-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	key = make(secret.CheckKey, checkKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	_, err = temp.Write(key)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return nil, err
	}
	// Unlike a rename, a link never replaces another process's key.
	if err := os.Link(temp.Name(), string(f)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return f.Find()
}

// CheckKeys returns the store of the user's key. Its file does not move with the storage directory.
func (p *Project) CheckKeys() ports.CheckKeys {
	return checkKeyFile(filepath.Join(p.workspace.state, "secret-check.key"))
}
