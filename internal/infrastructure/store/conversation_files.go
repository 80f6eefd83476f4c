package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	filelock "github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"awf/internal/domain"
	"awf/internal/ports"
)

// Conversations returns the named conversations of awf acp prompt.
func (s *Store) Conversations() ports.Conversations {
	return conversationFiles{dir: filepath.Join(s.dir, "conversations")}
}

// conversationFiles keeps each conversation in a JSON file. A save replaces that file, so the lock is a file beside it.
type conversationFiles struct{ dir string }

// Hold implements ports.Conversations.
func (c conversationFiles) Hold(key string) (ports.HeldConversation, ports.ConversationState, error) {
	var state ports.ConversationState
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, state, err
	}
	path := filepath.Join(c.dir, key+".json")
	lock := filelock.New(path + conversationLockEnding)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, state, err
	}
	if !locked {
		return nil, state, domain.Errorf(domain.Busy, "another process holds %s", path)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, state, errors.Join(fmt.Errorf("%s: %w", path, err), lock.Close())
	}
	return heldConversation{path: path, lock: lock}, state, nil
}

type heldConversation struct {
	path string
	lock *filelock.Flock
}

// Save implements ports.HeldConversation.
func (h heldConversation) Save(state ports.ConversationState) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path, data, 0o600)
}

// Close implements ports.HeldConversation.
func (h heldConversation) Close() error { return h.lock.Close() }
