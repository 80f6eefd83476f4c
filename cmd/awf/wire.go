package main

import (
	"context"
	"os"
	"os/exec"
	"time"

	"awf/internal/application/catalog"
	"awf/internal/application/chat"
	"awf/internal/application/doctor"
	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/application/session"
	"awf/internal/application/tester"
	"awf/internal/cli"
	"awf/internal/cli/acpcmd"
	"awf/internal/cli/editors"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/infrastructure/acp/wording"
	"awf/internal/infrastructure/agents"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/infrastructure/git"
	"awf/internal/infrastructure/operations"
	"awf/internal/infrastructure/packs"
	"awf/internal/infrastructure/process"
	"awf/internal/infrastructure/store"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

func newProgram() cli.Program {
	return cli.Program{
		Version:         version,
		Wire:            wire,
		WorkflowSchema:  workspace.Schema,
		ExtensionSchema: acp.ExtensionCatalogue,
		DecodeText:      workspace.Decode,
	}
}

// wire joins the adapters to the use cases. No adapter writes a file or starts a process before it is used.
func wire(settings cli.Settings) *cli.Services {
	files := workspace.New(workspace.Settings{Storage: settings.Storage, ConfigFile: settings.ConfigFile})
	records := store.New(files.StorageDir())
	supervisor := process.NewSupervisor()
	suspendWithChildren(supervisor)
	pool := client.New(client.Settings{Supervisor: supervisor, Version: version})
	repositories := git.New(os.Environ())
	worktrees := git.WorktreeStore{Client: repositories, Dir: files.WorktreeDir()}
	projects := func(dir string) ports.Project { return files.Open(dir) }
	project := files.Open(settings.Dir)
	projectPacks := packs.Port{Manager: packs.Manager{Project: project, Version: version}}

	interpreter := &engine.Engine{
		Projects:      projects,
		Evaluator:     evaluation.New(),
		Shell:         supervisor,
		Operations:    operations.New(supervisor),
		Agents:        agents.Router{ACP: pool},
		Clock:         process.WallClock{},
		Installations: agents.Installations{ACP: pool},
		Journal:       records.Journal(),
		Trust:         records.Trust(),
		Git:           repositories,
		Answers:       records.Answers(),
		Detacher:      process.Detacher{Args: settings.DetachedArgs()},
		Worktrees:     worktrees,
		StoreDirs:     records.Dirs(),
		Environ:       os.Environ(),
	}
	interpreter.ReportsNoCost = agents.ReportsNoCost
	storedRuns := &runs.Service{Journal: records.Journal(), Projects: projects, Storage: records, Git: repositories, Worktrees: worktrees}
	workflows := &catalog.Catalog{
		Dir: settings.Dir, Project: project, Packs: projectPacks, Prompts: project.Prompts,
		Engine: interpreter, Runs: storedRuns,
	}
	sessions := session.NewManager(interpreter, storedRuns, records.Threads(), wording.Markdown{})
	sessions.Confine = acp.AnyDirectory
	return &cli.Services{
		Engine:  interpreter,
		Runs:    storedRuns,
		Catalog: workflows,
		Tester: &tester.Tester{
			Dir: settings.Dir, Engine: interpreter, Runs: storedRuns, Files: workspace.TestFiles{Project: project}, Scratch: store.Scratch,
		},
		Packs:     projectPacks,
		ConfigDir: files.ConfigDir(),
		Doctor: &doctor.Doctor{
			Catalog:       workflows,
			Engine:        interpreter,
			Runs:          storedRuns,
			Storage:       records,
			StorageDir:    files.StorageDir(),
			Installations: agents.Installations{ACP: pool},
			Editors:       editors.Inspect,
			FindShell: func() (string, error) {
				shell := supervisor.ShellPath()
				_, err := exec.LookPath(shell)
				return shell, err
			},
		},
		ACP: &acpcmd.Services{
			Engine:     interpreter,
			Sessions:   sessions,
			Chat:       &chat.Service{Engine: interpreter, Conversations: records.Conversations()},
			Pool:       pool,
			StorageDir: files.StorageDir(),
			OpenAgent: func(ctx context.Context, spec run.AgentSpec, notice func(string)) (*client.Stream, error) {
				return client.Open(ctx, supervisor, spec, os.Stderr, notice)
			},
			StartCommand: func(command string) (acpcmd.Pipes, error) { return startCommand(supervisor, command) },
		},
		Close: func() error {
			pool.Close()
			supervisor.Close()
			return records.Close()
		},
	}
}

func startCommand(supervisor *process.Supervisor, command string) (acpcmd.Pipes, error) {
	child, err := supervisor.Start(process.Spec{Argv: []string{"/bin/sh", "-c", command}, Stderr: os.Stderr})
	if err != nil {
		return acpcmd.Pipes{}, err
	}
	return acpcmd.Pipes{Stdin: child.Stdin, Stdout: child.Stdout, Stop: func() { child.Stop(time.Second) }}, nil
}
