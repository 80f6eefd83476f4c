package cli

import (
	"embed"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

// schemaFile is the file that the first line of the example names for YAML editors.
const schemaFile = "workflow.schema.json"

func (a *app) initCommand() *cobra.Command {
	var force, global bool
	command := &cobra.Command{
		Use: "init", Short: "Set up .awf here, with an example workflow", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			shared := []string{"workflows/example.yaml", "scripts/example.sh", "prompts/example.md"}
			if global {
				return a.writeStarters(a.services().ConfigDir, shared, force)
			}
			return a.writeStarters(filepath.Join(a.dir, ".awf"), append([]string{"config.yaml"}, shared...), force)
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace files that are there")
	command.Flags().BoolVar(&global, "global", false, "set up the user's own directory, for all projects")
	return command
}

// writeStarters copies the named starter files into dir, and reports each. Only force replaces a file.
func (a *app) writeStarters(dir string, names []string, force bool) error {
	paths := map[string][]string{"written": {}, "kept": {}}
	for _, name := range names {
		path := filepath.Join(dir, name)
		outcome := "kept"
		if force || !isTaken(path) {
			if err := a.writeStarter(name, path); err != nil {
				return err
			}
			outcome = "written"
		}
		paths[outcome] = append(paths[outcome], path)
		a.printf("%-8s %s\n", outcome, a.relative(path))
	}
	// The schema is this program's own, so it is always brought up to date.
	schema := filepath.Join(dir, schemaFile)
	if err := os.WriteFile(schema, a.program.WorkflowSchema(), 0o666); err != nil {
		return err
	}
	paths["written"] = append(paths["written"], schema)
	a.printf("%-8s %s\n", "written", a.relative(schema))
	printJSON(a, paths)
	if len(paths["kept"]) > 0 {
		a.hint("--force replaces the files that were kept.")
	}
	a.hint(`
Next:
  awf run example               run it
  awf run example -i who=you    give it an input
  awf workflow install std      add std/fix, std/implement, std/review and more
  awf acp setup zed             make it /example in Zed; or name jetbrains`)
	return nil
}

// isTaken reports whether a file exists, also with the extension .yml, which a new .yaml would hide.
func isTaken(path string) bool {
	_, missing := os.Lstat(path)
	_, otherMissing := os.Lstat(strings.TrimSuffix(path, ".yaml") + ".yml")
	return missing == nil || otherMissing == nil
}

func (a *app) writeStarter(name, path string) error {
	text, err := starter.ReadFile("starter/" + name)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return err
	}
	if name == "config.yaml" {
		if command := proposeTestCommand(a.dir); command != "" {
			text = withTestCommand(text, command)
			a.hint("The test command seems to be %q. If not, change test_command in .awf/config.yaml.", command)
		}
	}
	if filepath.Ext(name) == ".sh" {
		return os.WriteFile(path, text, 0o777)
	}
	return os.WriteFile(path, text, 0o666)
}
