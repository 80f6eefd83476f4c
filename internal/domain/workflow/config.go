package workflow

import "awf/internal/domain"

// AgentDefinition is an entry under agents in a config file: Command or URL is set.
type AgentDefinition struct {
	Command  []string
	Env      map[string]string
	URL      string
	TokenEnv string
	// FromProject is set if the project's file names it, and not the user's.
	FromProject bool
	// Dir is where Command starts: the project's root, or the directory of the user's config file.
	Dir string
}

// Config is the project's config file laid over the user's.
type Config struct {
	// Path is where the project's file is, or would be.
	Path          string
	Exists        bool
	Inputs        domain.Values
	NotifyBackend string
	// NotifyWebhook is where the webhook backend sends the notifications of detached runs.
	NotifyWebhook string
	DefaultAgent  string
	Agents        map[string]AgentDefinition
	// Budget holds the lowest limits of all config files, and UserBudget those of the user's own.
	Budget, UserBudget Budget
	// UserInputs and UserDefaultAgent are what Inputs and DefaultAgent would be without the project's files.
	UserInputs       domain.Values
	UserDefaultAgent string
	Warnings         domain.Diagnostics
}
