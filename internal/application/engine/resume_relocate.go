package engine

import (
	"path/filepath"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// move points the run, its copies of the workflows that it has called, and its steps' files to the project's new directory.
func (r *resumption) move(move workflow.Move) {
	r.exec.info.Project = move.To
	r.exec.info.Source = move.Source(r.exec.info.Source)
	r.exec.history.Move(move)
}

// openProject opens the directory in which the run goes on. That is its own or, if here is set, the matching one in here's project.
func (r *resumption) openProject(here string) (err error) {
	if here != "" {
		move := workflow.Move{From: r.exec.info.Project, To: r.exec.engine.Projects(here).Root()}
		if move.From != move.To {
			r.event.Move = &move
			r.move(move)
		}
	}
	id := run.ShortID(r.exec.info.ID)
	dir := r.exec.info.Source.Dir
	switch exists := r.exec.engine.dirExists(dir); {
	case !exists && here != "":
		return domain.Errorf(domain.BadUsage, "run %s would go on in %s, which does not exist", id, dir)
	case !exists:
		return domain.Errorf(domain.BadUsage, "run %s ran in %s, which no longer exists; if the project has moved, %s", id, dir, hereAdvice(id))
	}
	r.exec.project = r.exec.engine.Projects(dir)
	r.exec.config, err = r.exec.project.Config()
	return err
}

func hereAdvice(shortID string) string {
	return "`awf resume " + shortID + " --here` in its new directory goes on there"
}

func (e *Engine) dirExists(dir string) bool {
	return e.Projects(dir).Files(workflow.Source{Dir: dir}).Exists(dir)
}

// NearestDir returns dir or, if it is gone, the nearest directory above it that exists.
func (e *Engine) NearestDir(dir string) string {
	for !e.dirExists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}
