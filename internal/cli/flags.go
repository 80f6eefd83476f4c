package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"awf/internal/domain"
)

// choice is a flag that takes one of some words, in any letter case.
type choice struct {
	value *string
	words []string
}

func (c choice) String() string { return *c.value }

func (choice) Type() string { return "string" }

func (c choice) Set(text string) error {
	i := slices.IndexFunc(c.words, func(word string) bool { return strings.EqualFold(word, text) })
	if i < 0 {
		return fmt.Errorf("it is not one of %s", strings.Join(c.words, ", "))
	}
	*c.value = c.words[i]
	return nil
}

// choiceFlag adds a flag that completes to its words. The first is the default, or "" for none.
func choiceFlag(command *cobra.Command, flags *pflag.FlagSet, value *string, name, short, usage string, words ...string) {
	*value = words[0]
	if *value == "" {
		words = words[1:]
	}
	flags.VarP(choice{value, words}, name, short, usage+": "+strings.Join(words, ", "))
	completeFlag(command, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
}

// parsePairs reads the values of a repeated key=value flag. Its error never quotes a pair, which may be a secret.
func parsePairs[V any](flag string, pairs []string, convert func(string) V) (map[string]V, error) {
	values := map[string]V{}
	for i, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return nil, domain.Errorf(domain.BadUsage, "%s number %d does not have the form key=value", flag, i+1)
		}
		values[key] = convert(value)
	}
	return values, nil
}

func parseInputs(pairs []string) (domain.Values, error) {
	return parsePairs("--input", pairs, func(text string) domain.Value { return strings.TrimSpace(text) })
}

// argument returns the first argument, or "".
func argument(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// oneWorkflow accepts the name of a workflow and nothing more.
func oneWorkflow(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return domain.Errorf(domain.BadUsage, "name a workflow; awf list shows them")
	case len(args) > 1 && strings.Contains(args[1], "="):
		return domain.Errorf(domain.BadUsage, "an input needs -i before it: -i %s=…", strings.Split(args[1], "=")[0])
	case len(args) > 1:
		return domain.Errorf(domain.BadUsage, "name one workflow, not %d", len(args))
	}
	return nil
}

// parseMoment reads a local date, or an age. An age needs its unit: a bare 30 must not pass for seconds when days were meant.
func parseMoment(flag, text string) (time.Time, error) {
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		if count, found := strings.CutSuffix(text, unit); found {
			if n, err := strconv.ParseUint(count, 10, 16); err == nil {
				return time.Now().AddDate(0, 0, -days*int(n)), nil
			}
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	return time.Time{}, domain.Errorf(domain.BadUsage,
		"%s: %q is neither an age such as 30d, 2w or 12h, nor a date such as 2026-01-31", flag, text)
}
