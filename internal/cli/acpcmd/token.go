package acpcmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"awf/internal/domain"
)

// savedToken returns the token in a file, which it makes if there is none.
func savedToken(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = makeToken(path)
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", domain.Errorf(domain.BadUsage, "others have access to the token in %s; delete the file to get a new one", path)
	}
	text, unread := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	if err = cmp.Or(err, unread); err == nil && token == "" {
		err = domain.Errorf(domain.BadUsage, "%s is empty; delete it to get a new token", path)
	}
	return token, err
}

// makeToken links a finished file into place, so that servers which start together agree on one token.
func makeToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	err := cmp.Or(os.WriteFile(draft, []byte(rand.Text()+rand.Text()+"\n"), 0o600), os.Link(draft, path))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
