package acpcmd

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// askForTrust returns an error if a project defines the agent, and the user does not allow its command.
func (t *target) askForTrust(cmd *cobra.Command, spec run.AgentSpec) error {
	engine := t.env.engine()
	if engine.IsTrusted(spec.Definition) {
		return nil
	}
	question := engine.TrustQuestion(spec.Provider, spec.Definition)
	answer, err := terminal.Ask(cmd.Context(), os.Stderr, question)
	switch {
	case errors.Is(err, ports.ErrNoAnswer):
		return domain.Errorf(domain.BadUsage,
			"%s was not started: this project's config says to run: %s\nTo allow that, run: awf agents trust %s",
			spec.Provider, question.Detail, spec.Provider)
	case err != nil:
		return err
	case !question.Option(answer).Allows():
		return domain.Errorf(domain.BadUsage, "the project's command for %s was not approved", spec.Provider)
	}
	return engine.TrustAgent(spec.Provider, spec.Definition)
}
