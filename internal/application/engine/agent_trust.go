package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// IsTrusted reports whether an agent may start for something that is not the project's own workflow.
// definition is nil for a built-in provider.
func (e *Engine) IsTrusted(definition *workflow.AgentDefinition) bool {
	return definition == nil || !definition.FromProject || e.Trust.Has(trustDigest(definition))
}

// TrustAgent remembers the user's yes to a project's agent, for as long as its definition and the project's place stay the same.
func (e *Engine) TrustAgent(name string, definition *workflow.AgentDefinition) error {
	return e.Trust.Add(trustDigest(definition), name+" in "+definition.Dir)
}

// TrustQuestion returns the question whether to start an agent that a project defines.
func (e *Engine) TrustQuestion(name string, definition *workflow.AgentDefinition) *run.Question {
	secrets := e.EnvironmentSecrets().WithAgents(map[string]workflow.AgentDefinition{name: *definition})
	program := secrets.Mask(describeProgram(definition))
	return &run.Question{
		Kind: run.ApprovalQuestion, Dir: definition.Dir, Digest: digest(program), Trust: trustDigest(definition), Detail: program,
		Title:   fmt.Sprintf("Start %s? This project's config says to run: %s", name, program),
		Options: trustOptions(),
	}
}

func trustOptions() []run.Option {
	return yesOrNo("Approve and remember", "Reject")
}

func trustDigest(definition *workflow.AgentDefinition) string {
	return digest(fmt.Sprintf("%q %q %q", []string{definition.Dir, definition.URL, definition.TokenEnv}, definition.Command, definition.Env))
}

// describeProgram returns what starting an agent runs or reaches. Stored threads hold digests of this text.
func describeProgram(definition *workflow.AgentDefinition) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(definition.Env)) {
		words = append(words, name+"="+slash.Quote(definition.Env[name]))
	}
	for _, word := range definition.Command {
		words = append(words, slash.Quote(word))
	}
	if definition.URL != "" {
		words = append(words, definition.URL)
	}
	if definition.TokenEnv != "" {
		words = append(words, "(with the token in "+definition.TokenEnv+")")
	}
	return display.Literal(strings.Join(words, " "))
}

// needsTrust reports whether the user must be asked before this workflow starts an agent.
// A project's own workflows need not ask, as whoever runs them runs the project's commands anyway.
func (f *frame) needsTrust(definition *workflow.AgentDefinition) bool {
	if definition == nil || !definition.FromProject {
		return false
	}
	isOwn := func(source workflow.Source) bool {
		return domain.IsWithin(source.Path, definition.Dir) &&
			!domain.IsWithin(source.Path, f.scope.Dirs["config_dir"]) && !domain.IsWithin(source.Path, f.scope.Dirs["data_dir"])
	}
	if isOwn(f.exec.workflow.Source) && isOwn(f.scope.Workflow.Source) {
		return false
	}
	return f.exec.options.ThreadTrust != digest(f.exec.secrets.mask()(describeProgram(definition))) && !f.exec.engine.IsTrusted(definition)
}

// askForTrust asks before a project's agent serves another's workflow. It returns a result if the state is not to run.
func (v *visit) askForTrust(ctx context.Context) (*run.Result, error) {
	agent, isAgent := v.state.Action.(*workflow.Agent)
	if !isAgent || v.hasFinalResult() || ctx.Err() != nil {
		return nil, nil
	}
	for i, provider := range agent.Providers() {
		if refused, err := v.askToTrustAgent(ctx, provider, v.path.Part(trustPartOf(i))); refused != nil || err != nil {
			return refused, err
		}
	}
	return nil, nil
}

// trustPartOf returns the part under which the question about an agent is recorded, by its index in the state's list.
func trustPartOf(index int) string {
	if index == 0 {
		return trustPart
	}
	return trustPart + "." + strconv.Itoa(index+1)
}

// wasDistrusted reports whether an earlier execution got a no to the question about one of the state's agents.
func (v *visit) wasDistrusted() bool {
	agent, isAgent := v.state.Action.(*workflow.Agent)
	if !isAgent {
		return false
	}
	for i := range agent.Providers() {
		if v.wasRejected(trustPartOf(i)) {
			return true
		}
	}
	return false
}

// askToTrustAgent asks about one agent of a state's list. A fallback is asked about now, as nobody may be there when it is needed.
func (v *visit) askToTrustAgent(ctx context.Context, provider domain.Text, path run.Path) (*run.Result, error) {
	name, err := v.frame.text(provider)
	name = strings.TrimSpace(name)
	definition := definitionOf(v.exec.config, name)
	if err != nil || !v.frame.needsTrust(definition) {
		return nil, nil //nolint:nilerr // The attempt reports a provider that cannot be interpolated.
	}
	question := v.exec.engine.TrustQuestion(name, definition)
	question.Path = path
	question.State = v.state.Name
	remember := func(option string) error {
		if option != approveOption {
			return nil
		}
		if err := v.exec.engine.TrustAgent(name, definition); err != nil {
			v.exec.recorder.warn(v.path, "%v", err)
		}
		return nil
	}
	// A yes that was typed for another branch holds here too, whichever branch comes first.
	if given := v.exec.asker.reply; given != nil && given.question.Trust == question.Trust {
		_ = remember(question.ChosenOption(given.text))
	}
	answer, err := v.exec.asker.ask(ctx, question, remember)
	if err != nil || answer.Allowed {
		return nil, err
	}
	return v.recordWithoutRunning(ctx, run.Failure(domain.Errorf(domain.Denied, "the project's command for %s was not approved", name)))
}
