package engine

import "awf/internal/domain/run"

// maskRecord returns an event as it is stored: masked and, if a resume may read it, with a check of each secret that it marks.
func (r *execution) maskRecord(event run.Event) run.Event {
	secrets := r.secrets.Load()
	isReplayed := event.Run != nil || event.Resume != nil || event.Result != nil || event.Decision != nil || event.Answer != nil
	if secrets.IsEmpty() || !isReplayed || r.info.Chat {
		return secrets.MaskEvent(event)
	}
	event, names := secrets.MaskRecord(event)
	event.Checks = r.makeChecks(r.info.ID, names)
	return event
}

// makeChecks returns the checks of the named secrets, or nil if there are none.
func (r *execution) makeChecks(owner string, names []string) *run.SecretChecks {
	if len(names) == 0 {
		return nil
	}
	// A run needs no key. Where none can be made, as in a read-only home, its resume asks instead.
	key, _ := r.project.CheckKeys().FindOrCreate()
	return key.Checks(owner, *r.secrets.Load(), names)
}

// verifySecret reports whether a secret still has the value that a record's checks were made of, and whether that can be told.
func (r *execution) verifySecret(checks *run.SecretChecks, owner, name string) (same, canTell bool) {
	value, known := r.secrets.Load().Value(name)
	if !known || checks == nil {
		return false, false
	}
	key, _ := r.project.CheckKeys().Find() // Without a key, nothing can be told.
	return key.Verify(checks, owner, name, value)
}
