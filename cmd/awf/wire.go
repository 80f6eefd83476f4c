package main

import (
	"os"

	"awf/internal/application/engine"
	"awf/internal/cli"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/infrastructure/agents"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/infrastructure/operations"
	"awf/internal/infrastructure/process"
	"awf/internal/infrastructure/store"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

// wire joins the adapters to the engine. None of them touches a file or starts a process before it is used.
func wire(settings workspace.Settings) *cli.Services {
	files := workspace.New(settings)
	records := store.New(files.StorageDir())
	supervisor := process.NewSupervisor()
	suspendWithChildren(supervisor)
	pool := client.New(client.Settings{Supervisor: supervisor, Version: version})
	return &cli.Services{
		Workspace: files, Store: records, Supervisor: supervisor,
		Engine: &engine.Engine{
			Projects:   func(dir string) ports.Project { return files.Open(dir) },
			Evaluator:  evaluation.New(),
			Shell:      supervisor,
			Operations: operations.New(supervisor),
			Agents:     agents.Router{ACP: pool},
			Journal:    records.Journal(),
			Trust:      records.Trust(),
			StoreDirs:  records.Dirs(),
			Environ:    os.Environ(),
		},
		Close: func() error {
			pool.Close()
			supervisor.Close()
			return records.Close()
		},
	}
}
