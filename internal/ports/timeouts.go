package ports

import "context"

// TimeoutPauser is a Shell whose timeouts can stand still.
type TimeoutPauser interface {
	// PauseTimeout stops the clock of ctx's innermost timeout until resume is called.
	PauseTimeout(ctx context.Context) (resume func())
}
