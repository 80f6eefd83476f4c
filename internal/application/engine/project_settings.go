package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// A project's config file may come from a cloned repository. This file asks before it changes what a global workflow does.

const (
	// testCommandInput needs no yes, because a workflow that runs a project's tests runs its code anyway.
	testCommandInput = "test_command"

	// The keys of a config file that run.Info.Unconfirmed names.
	inputsKeyPrefix = "inputs."
	defaultAgentKey = "default_agent"
)

// settingsPath is where the answer about the project's settings is recorded.
func settingsPath() run.Path { return runPath.Part(trustPart) }

// unconfirmedSettings returns the keys of the project's config that a new run must ask about. given holds the user's own inputs.
func (exec *execution) unconfirmedSettings(given domain.Values) []string {
	if !exec.info.Source.Global || exec.options.Test != nil {
		return nil
	}
	var keys []string
	for _, name := range exec.inputsChangedByProject(given) {
		keys = append(keys, inputsKeyPrefix+name)
	}
	// The mock runs the commands that it finds in a prompt, which may hold the project's text.
	if exec.info.Source.Agent == "" && exec.config.DefaultAgent == mockAgent && exec.config.UserDefaultAgent != mockAgent {
		keys = append(keys, defaultAgentKey)
	}
	if len(keys) == 0 || exec.engine.Trust.Has(exec.settingsQuestion(keys).Trust) {
		return nil
	}
	return keys
}

// inputsChangedByProject returns the workflow's inputs that would have another value without the project's config, sorted.
func (exec *execution) inputsChangedByProject(given domain.Values) []string {
	declared := workflow.InputsByName(exec.workflow.Inputs)
	valueIn := func(inputs domain.Values, name string) string {
		if in := declared[name]; inputs[name] == nil && in != nil {
			return domain.Format(in.Default)
		}
		return domain.Format(inputs[name])
	}
	changed := domain.Values{}
	maps.Copy(changed, exec.config.UserInputs)
	maps.Copy(changed, exec.config.Inputs)
	maps.DeleteFunc(changed, func(name string, _ domain.Value) bool {
		_, isGiven := given[name]
		return isGiven || name == testCommandInput || valueIn(exec.config.Inputs, name) == valueIn(exec.config.UserInputs, name)
	})
	for _, name := range exec.inputs.unreadInputs(exec.workflow, changed) {
		delete(changed, name)
	}
	return slices.Sorted(maps.Keys(changed))
}

// settingsQuestion shows the values of these keys. A yes holds for the same values, workflow and project.
func (exec *execution) settingsQuestion(keys []string) *run.Question {
	mask := exec.secrets.mask()
	var lines []string
	for _, key := range keys {
		value := mockAgent
		if name, isInput := strings.CutPrefix(key, inputsKeyPrefix); isInput {
			value = domain.Format(exec.info.Inputs[name])
		}
		lines = append(lines, fmt.Sprintf("%s: %s", key, value))
	}
	settings := strings.Join(lines, "\n")
	masked := mask(settings)
	return &run.Question{
		Kind: run.ApprovalQuestion, Path: settingsPath(), Options: trustOptions(),
		Title:  fmt.Sprintf("Run your global workflow %s with these values from the project's config?", exec.info.Source.Ref),
		Detail: exec.secrets.head(display.Literal(settings), maxReview),
		Digest: digest(masked),
		Trust:  digest(fmt.Sprintf("%q", []string{exec.info.Project, exec.info.Source.Path, masked})),
	}
}

// confirmSettings asks about the run's unconfirmed settings, before any hook or step. It returns a refusal if the user says no.
func (exec *execution) confirmSettings(ctx context.Context) (*domain.Error, error) {
	if len(exec.info.Unconfirmed) == 0 || exec.history.HasStartedAny() {
		return nil, nil
	}
	question := exec.settingsQuestion(exec.info.Unconfirmed)
	answer, err := exec.asker.ask(ctx, question, func(option string) error {
		if option != approveOption {
			return nil
		}
		if err := exec.engine.Trust.Add(question.Trust, "settings for "+exec.info.Source.Ref+" in "+exec.info.Project); err != nil {
			exec.recorder.warn(runPath, "%v", err)
		}
		return nil
	})
	if err != nil || answer.Allowed {
		return nil, err
	}
	return domain.Errorf(domain.Denied, "the project's values were not approved; start a new run, and give your own with --input or --agent"), nil
}
