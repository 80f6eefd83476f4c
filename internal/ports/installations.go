package ports

import (
	"context"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Installations tells which agents this machine has, and whether they work.
type Installations interface {
	// List describes the agents that awf knows, and then those that only the config defines. It starts nothing.
	List(defined map[string]workflow.AgentDefinition) []Installation
	// Probe starts an agent in an empty directory, and asks whether it is signed in. It sends no prompt.
	// What it has learnt is set beside an error too.
	Probe(ctx context.Context, spec run.AgentSpec) (Health, error)
}

// Installation says whether an agent can be used here.
type Installation struct {
	Name string `json:"name"`
	// Command is its command line or its URL.
	Command   string `json:"command"`
	Installed bool   `json:"installed"`
	// Configured is set if a config file defines it.
	Configured bool `json:"configured,omitempty"`
	// Npx is the package that awf starts in place of a missing command.
	Npx string `json:"npx,omitempty"`
	// Install is the command that installs it, if that is known.
	Install string `json:"install,omitempty"`
}

// SignIn says whether an agent is signed in.
type SignIn string

// The answers. An agent that is SignedIn has credentials, which its provider may still refuse.
const (
	SignedIn      SignIn = "yes"
	SignedOut     SignIn = "no"
	SignInUnknown SignIn = "unknown"
)

// Health is what an agent tells of itself without being prompted.
type Health struct {
	// Version is empty if the agent gives none.
	Version string
	SignIn  SignIn
	// SignInCommand is how the user signs in, if that is known.
	SignInCommand string
}
