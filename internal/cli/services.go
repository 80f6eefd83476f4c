package cli

import (
	"awf/internal/application/catalog"
	"awf/internal/application/doctor"
	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/application/tester"
	"awf/internal/cli/acpcmd"
	"awf/internal/ports"
)

// Program is what package main gives to the commands.
type Program struct {
	Version string
	// Wire builds the services. It is called at most once, when the flags are known and a command needs a service.
	Wire func(Settings) *Services
	// WorkflowSchema and ExtensionSchema return what awf schema and awf schema acp print.
	WorkflowSchema, ExtensionSchema func() []byte
	// DecodeText turns the content of a file that a person has saved into plain UTF-8.
	DecodeText func(content string) string
}

// Settings say where awf works.
type Settings struct {
	// Dir is the working directory.
	Dir string
	// Storage and ConfigFile are the values of --storage and --config, and may be empty.
	Storage, ConfigFile string
}

// Services are the use cases and ports that the commands call.
type Services struct {
	Engine  *engine.Engine
	Runs    *runs.Service
	Catalog *catalog.Catalog
	Tester  *tester.Tester
	Doctor  *doctor.Doctor
	Packs   ports.Packs
	ACP     *acpcmd.Services
	// ConfigDir holds the user's own workflows, prompts and scripts.
	ConfigDir string
	// Close ends the processes that still run, and makes the records durable.
	Close func() error
}

func (a *app) engine() *engine.Engine { return a.services().Engine }

func (a *app) runs() *runs.Service { return a.services().Runs }

func (a *app) catalog() *catalog.Catalog { return a.services().Catalog }

func (a *app) packs() ports.Packs { return a.services().Packs }

func (a *app) acpEnv() acpcmd.Env {
	return acpcmd.Env{
		Version:    a.program.Version,
		DecodeText: a.program.DecodeText,
		Format:     func() string { return a.format },
		Logger:     a.logger,
		Services:   func() *acpcmd.Services { return a.services().ACP },
	}
}
