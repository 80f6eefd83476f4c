package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/cli/diagram"
	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

func (a *app) diagramCommand() *cobra.Command {
	var language, direction, highlight, file, runID string
	command := &cobra.Command{
		Use:     "diagram WORKFLOW",
		Short:   "Draw a workflow for Graphviz or Mermaid",
		Example: "  awf diagram release -o release.svg\n  awf diagram release -f mermaid\n  awf diagram --run 3f2a",
		Args: func(command *cobra.Command, args []string) error {
			if runID != "" && len(args) == 0 {
				return nil
			}
			return oneWorkflow(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			if language == "json" {
				a.format = language
			}
			graph, err := a.graph(argument(args), runID, highlight)
			switch {
			case err != nil:
				return err
			case file != "":
				return writeDiagram(command.Context(), graph, direction, language, file)
			case language == "mermaid":
				fmt.Fprint(a.stdout, graph.Mermaid(direction))
			case !printJSON(a, graph):
				fmt.Fprint(a.stdout, graph.DOT(direction))
			}
			return nil
		},
		ValidArgsFunction: a.completeWorkflow,
	}
	flags := command.Flags()
	choiceFlag(command, flags, &language, "format", "f", "language", "dot", "mermaid", "json")
	choiceFlag(command, flags, &direction, "direction", "", "way of the flow", "TB", "LR", "BT", "RL")
	flags.StringVar(&highlight, "highlight", "", "outline this `step`")
	flags.StringVarP(&file, "output", "o", "", "write a `file`: .dot, .mmd, .md, or with Graphviz .png, .svg, .pdf")
	flags.StringVar(&runID, "run", "", "colour the path of the run with this `id`")
	completeFlag(command, "highlight", a.completeState)
	completeFlag(command, "run", a.completeRun())
	return command
}

// graph draws a workflow's file or, for a run, the copy that the run holds.
func (a *app) graph(ref, runID, highlight string) (*diagram.Graph, error) {
	if runID == "" {
		wf, err := a.catalog().Load(ref)
		if err != nil {
			return nil, err
		}
		return newGraph(wf, highlight)
	}
	stored, err := a.catalog().LoadRun(runID, ref)
	if err != nil {
		return nil, err
	}
	graph, err := newGraph(stored.Workflow, highlight)
	if err != nil {
		return nil, err
	}
	graph.Trace(stored.Events, stored.Summary)
	return graph, nil
}

func newGraph(wf *workflow.Workflow, highlight string) (*diagram.Graph, error) {
	if highlight != "" && wf.States[highlight] == nil {
		return nil, domain.Errorf(domain.BadUsage, "%s has no %s %q%s", wf.Source.Ref, wf.StateNoun(), highlight, nearest.Suggest(highlight, wf.Order))
	}
	return diagram.New(wf, highlight), nil
}

// writeDiagram chooses the format by the file's extension, or by language if it does not know the extension.
func writeDiagram(ctx context.Context, graph *diagram.Graph, direction, language, file string) error {
	text := graph.DOT(direction)
	switch extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), ".")); {
	case extension == "png" || extension == "svg" || extension == "pdf":
		dot := exec.CommandContext(ctx, "dot", "-T"+extension)
		if dot.Err != nil {
			return domain.Errorf(domain.BadUsage,
				"a .%s file needs the dot command of Graphviz; install it, or write a .dot or .mmd file", extension)
		}
		dot.Stdin, dot.Stderr = strings.NewReader(text), os.Stderr
		image, err := dot.Output()
		if err != nil {
			return fmt.Errorf("dot: %w", err)
		}
		text = string(image)
	case extension == "md":
		text = "```mermaid\n" + graph.Mermaid(direction) + "```\n"
	case extension == "mmd" || extension == "mermaid" || language == "mermaid":
		text = graph.Mermaid(direction)
	case language == "json":
		var encoded strings.Builder
		writeJSON(&encoded, graph)
		text = encoded.String()
	}
	return os.WriteFile(file, []byte(text), 0o666)
}
