package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workspace"
	"awf/internal/text/display"
)

const (
	maxCompletedRuns = 30
	noFiles          = cobra.ShellCompDirectiveNoFileComp
)

func completion(word, description string) cobra.Completion {
	return cobra.CompletionWithDesc(display.Plain(word), display.OneLine(description, maxCell))
}

func (a *app) completeWorkflow(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 && command.Name() != "validate" {
		return nil, noFiles
	}
	var found []cobra.Completion
	for _, listing := range a.project().List() {
		if strings.HasPrefix(listing.Ref, typed) {
			found = append(found, completion(listing.Ref, listing.Description))
		}
	}
	// Where no name fits, the shell offers files.
	return found, cobra.ShellCompDirectiveDefault
}

// workflowOf returns the workflow that a command line is about, by its name or by its run. It is empty if there is none.
func (a *app) workflowOf(command *cobra.Command, args []string) *workflow.Workflow {
	wf, _ := a.load(argument(args))
	if command.Name() == "resume" || command.Name() == "logs" {
		if events, err := a.runs().FindEvents(a.dir, argument(args), run.Filter{Unfinished: true}); err == nil {
			wf, _ = a.project().Parse(sourceOf(events))
		}
	}
	if wf == nil {
		return &workflow.Workflow{}
	}
	return wf
}

func (a *app) completeInput(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	inputs := a.workflowOf(command, args).Inputs
	var found []cobra.Completion
	if name, _, hasValue := strings.Cut(typed, "="); hasValue {
		in := cmp.Or(workflow.InputsByName(inputs)[name], &workflow.Input{})
		for _, value := range in.Choices() {
			found = append(found, completion(name+"="+value, ""))
		}
		return found, noFiles
	}
	for _, in := range inputs {
		found = append(found, completion(in.Name+"=", describeInput(in)))
	}
	return found, noFiles | cobra.ShellCompDirectiveNoSpace
}

func (a *app) completeState(command *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	workflow := a.workflowOf(command, args)
	var found []cobra.Completion
	for _, name := range workflow.Order {
		found = append(found, completion(name, workflow.States[name].Description))
	}
	return found, noFiles
}

func (a *app) completePack(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var found []cobra.Completion
	for _, pack := range a.project().Packs() {
		if len(args) == 0 && workspace.IsPackName(pack.Name) && !slices.Contains(found, pack.Name) {
			found = append(found, pack.Name)
		}
	}
	return found, noFiles
}

// completeRun offers this project's latest runs: all of them, or those with one of the statuses.
func (a *app) completeRun(statuses ...run.Status) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 && command.Name() == "logs" {
			return a.completeState(command, args, typed)
		} else if len(args) > 0 && command.Name() != "diagram" {
			return nil, noFiles
		}
		var found []cobra.Completion
		for summary, err := range a.runs().All(run.Filter{Project: a.project().Root()}) {
			if err == nil && strings.HasPrefix(summary.ID, typed) && (len(statuses) == 0 || slices.Contains(statuses, summary.Status)) {
				found = append(found, completion(run.ShortID(summary.ID), summary.Ref+", "+string(summary.Status)+", "+formatTime(summary.Started)))
			}
			if len(found) == maxCompletedRuns {
				break
			}
		}
		return found, noFiles | cobra.ShellCompDirectiveKeepOrder
	}
}
