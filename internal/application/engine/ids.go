package engine

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/google/uuid"

	"awf/internal/domain/run"
)

func newID() string { return uuid.NewString() }

// calleeID returns the id of a called workflow, which is the same in every execution of the run.
func calleeID(runID string, call run.Path) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(runID+string(call)), 4).String()
}

// digest returns a hash by which a text can be known again. Journals hold these, so the hash must not change.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
