package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// maxListedItems is how many of a loop's running items the text of awf status names.
const maxListedItems = 16

// itemJSON is an entry of a loop's results in -f json. If OutputPath or JSONPath is set, that file has the text.
type itemJSON struct {
	Item       domain.Value    `json:"item"`
	Status     run.Status      `json:"status"`
	Output     string          `json:"output"`
	OutputPath string          `json:"output_path,omitempty"`
	JSON       json.RawMessage `json:"json,omitempty"`
	JSONPath   string          `json:"json_path,omitempty"`
	Error      string          `json:"error,omitempty"`
}

func (r *results) describeItems(loop *run.Result) []itemJSON {
	items := make([]itemJSON, len(loop.Results))
	for i, result := range loop.Results {
		items[i] = itemJSON{
			Item: result.Item, Status: result.Status, Error: result.Error,
			Output: string(result.Output.Text), OutputPath: r.logPath(result.Output), JSONPath: r.logPath(result.JSON),
		}
		if document := []byte(result.JSON.Text); json.Valid(document) {
			items[i].JSON = document
		}
	}
	return items
}

// runningLoopJSON says how a loop that fans out stands.
type runningLoopJSON struct {
	Path     run.Path `json:"path"`
	Total    int      `json:"total"`
	Finished int      `json:"finished"`
	Failed   int      `json:"failed"`
	Running  []string `json:"running"`
}

func describeRunningLoops(stored run.Summary) (loops []runningLoopJSON) {
	for _, loop := range stored.RunningLoops() {
		progress := loop.Progress
		loops = append(loops, runningLoopJSON{loop.Path, progress.Total, progress.Finished, progress.Failed, runningItems(loop)})
	}
	return loops
}

func runningItems(loop *run.Node) []string {
	items := []string{}
	for _, iteration := range loop.Active {
		items = append(items, iteration.Item)
	}
	return items
}

// printLoops tells how a run's loops stand: those that are running, or those that let items fail.
func (a *app) printLoops(stored run.Summary) {
	for _, loop := range stored.RunningLoops() {
		a.printf("\n%s: %s\n", display.Plain(string(loop.Path)), loop.Tally())
		items := runningItems(loop)
		for _, item := range items[:min(len(items), maxListedItems)] {
			a.printf("  ▸ %s\n", display.OneLine(item, 200))
		}
	}
	if stored.Outcome == nil || len(stored.Outcome.FailedLoops) == 0 {
		return
	}
	var lines strings.Builder
	for _, loop := range stored.Outcome.FailedLoops {
		fmt.Fprintf(&lines, "%s: %s\n", loop.Path, run.FailedShare(loop.Failed, loop.Total))
	}
	a.printf("\n%s", display.Plain(lines.String()))
	a.hint("Retry them: %s", a.commandLine("resume", stored.ID, "--failed"))
}
