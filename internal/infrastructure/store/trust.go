package store

import (
	"os"
	"path/filepath"

	"awf/internal/ports"
)

const trustDir = "trusted"

// trust is a directory with one file for each allowed command.
type trust string

// Trust returns the agent commands that the user has allowed.
func (s *Store) Trust() ports.Trust { return trust(filepath.Join(s.dir, trustDir)) }

func (t trust) Has(digest string) bool {
	_, err := os.Stat(filepath.Join(string(t), digest))
	return err == nil
}

func (t trust) Add(digest, description string) error {
	err := os.MkdirAll(string(t), dirMode)
	if err == nil {
		err = os.WriteFile(filepath.Join(string(t), digest), []byte(description+"\n"), fileMode)
	}
	return systemFault("remember the agent's command", err)
}
