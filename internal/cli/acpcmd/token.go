package acpcmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
)

// serverToken returns the token from the environment, or else the one in the storage directory.
func serverToken(env Env, stderr io.Writer) (string, error) {
	if token := strings.TrimSpace(os.Getenv(credential.TokenVariable)); token != "" {
		return token, nil
	}
	path := filepath.Join(env.Services().StorageDir, "token")
	token, err := savedToken(path)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(stderr, "The token is in %s\n", path)
	// As a variable of the engine's environment, the token is masked like any other secret.
	engine := env.engine()
	engine.Environ = append(engine.Environ, credential.TokenVariable+"="+token)
	return token, nil
}

// savedToken returns the token in a file, which it makes if there is none.
func savedToken(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = makeToken(path)
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", domain.Errorf(domain.BadUsage, "others have access to the token in %s; delete the file to get a new one", path)
	}
	text, readErr := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	err = cmp.Or(err, readErr)
	if err == nil && token == "" {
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
