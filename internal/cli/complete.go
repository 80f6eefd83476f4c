package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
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
	for _, listing := range a.catalog().List() {
		if strings.HasPrefix(listing.Ref, typed) {
			found = append(found, completion(listing.Ref, listing.Description))
		}
	}
	// Where no name fits, the shell offers files.
	return found, cobra.ShellCompDirectiveDefault
}

// workflowOf returns the workflow that a command line is about, by its name or by its run. It is empty if there is none.
func (a *app) workflowOf(command *cobra.Command, args []string) *workflow.Workflow {
	var wf *workflow.Workflow
	if command.Name() == "resume" || command.Name() == "logs" {
		wf, _ = a.catalog().LoadFromRun(argument(args))
	}
	if wf == nil {
		wf, _ = a.catalog().Load(argument(args))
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
	wf := a.workflowOf(command, args)
	var found []cobra.Completion
	for _, name := range wf.Order {
		found = append(found, completion(name, wf.States[name].Description))
	}
	return found, noFiles
}

func (a *app) completePack(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var found []cobra.Completion
	for _, pack := range a.packs().List() {
		if len(args) == 0 && pack.ValidName && !slices.Contains(found, pack.Name) {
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
		}
		if len(args) > 0 && command.Name() != "diagram" {
			return nil, noFiles
		}
		var found []cobra.Completion
		for summary, err := range a.runs().All(run.Filter{Project: a.catalog().Project.Root()}) {
			if err == nil && strings.HasPrefix(summary.ID, typed) && (len(statuses) == 0 || slices.Contains(statuses, summary.Status)) {
				description := summary.Ref + ", " + string(summary.Status) + ", " + formatTime(summary.Started)
				found = append(found, completion(run.ShortID(summary.ID), description))
			}
			if len(found) == maxCompletedRuns {
				break
			}
		}
		return found, noFiles | cobra.ShellCompDirectiveKeepOrder
	}
}
