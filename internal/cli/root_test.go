package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

// cobra finds a clash of two flags' letters only when the command is used, and panics then.
func TestNoFlagClashesWithAGlobalOne(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(command *cobra.Command) {
		assert.NotPanics(t, command.InitDefaultHelpFlag, command.CommandPath())
		for _, inner := range command.Commands() {
			walk(inner)
		}
	}
	walk((&app{}).rootCommand())
}
