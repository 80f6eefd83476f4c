package evaluation_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

type object = map[string]domain.Value

func text(source string) domain.Text {
	return domain.Text{Source: source, Pos: domain.Position{File: "w.yaml", Line: 10, Column: 5}, Block: true}
}

func newScope(inputs domain.Values) *run.Scope {
	wf := &workflow.Workflow{
		Name: "demo", Source: workflow.Source{Dir: "/project"},
		Order: []string{"up", "count", "my-step", "later", "skip", "huge"}, States: map[string]*workflow.State{},
		Inputs: []workflow.Input{{Name: "note"}, {Name: "id", Type: workflow.StringInput}, {Name: "five", Type: workflow.StringInput}},
	}
	for _, name := range wf.Order {
		wf.States[name] = &workflow.State{Name: name}
	}
	all := domain.Values{
		"n": 3, "dry": false, "id": "007", "five": "5", "loose": "007", "off": "false", "name": "Ann", "ratio": 1.5,
		"list": []domain.Value{"a b", "c"},
	}
	maps.Copy(all, inputs)
	states := run.NewStates()
	states.Set("up", &run.Result{
		Status: run.Completed, Output: run.Stream{Text: "up\n"}, JSON: `{"ok":true,"big":12345678901234567890,"l":[1,2]}`,
		Response: domain.Values{"headers": object{"X-Id": "7"}}, Tokens: run.Tokens{Input: 2, Output: 3},
	})
	states.Set("count", &run.Result{Status: run.Completed, Output: run.Stream{Text: "42\n"}})
	states.Set("my-step", &run.Result{Status: run.Failed, ExitCode: 4})
	states.Set("skip", &run.Result{Status: run.Skipped})
	states.Set("huge", &run.Result{Status: run.Completed, Output: run.Stream{Log: "huge.log"}})
	return &run.Scope{
		States: states, CurrentState: "up", Error: &run.ErrorScope{Message: "boom", Type: "execution", ExitCode: 4},
		Loop: &run.LoopScope{Item: object{"id": 1, "size": 5}, Index: 1, Length: 2, Parent: &run.LoopScope{Item: "row", Length: 3}},
		WorkflowScope: &run.WorkflowScope{
			Workflow: wf, ID: "run-1", StartedAt: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), Inputs: all,
			Env: map[string]string{"USER": "ann"}, Dirs: map[string]string{"cache_dir": "/cache"},
			Resolve:    func(kind, rest string) string { return filepath.Join("/config", kind, rest) },
			ReadFile:   func(path string) (string, error) { return "text of " + path + "\n", nil },
			StreamPath: func(s run.Stream) (string, error) { return "/logs/" + s.Log, nil },
			ReadStream: func(s run.Stream) (string, error) {
				if s.Log != "" {
					return "", errors.New("too large")
				}
				return string(s.Text), nil
			},
		},
	}
}

func shells(t *testing.T) []string {
	t.Helper()
	var found []string
	for _, name := range []string{"dash", "bash"} {
		if _, err := exec.LookPath(name); err == nil {
			found = append(found, name)
		}
	}
	require.NotEmpty(t, found)
	return found
}

// runScript returns what a script prints on a real shell.
func runScript(t require.TestingT, shell, dir string, script run.Script) string {
	var code strings.Builder
	for _, v := range script.Variables {
		if v.Export {
			code.WriteString("export ")
		}
		code.WriteString(v.Name + "='" + strings.ReplaceAll(v.Value, "'", `'\''`) + "'\n")
	}
	file := filepath.Join(dir, "script")
	require.NoError(t, os.WriteFile(file, []byte(code.String()+script.Code), 0o600))
	command := exec.Command(shell, file)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}
	out, err := command.CombinedOutput()
	shown, _ := json.Marshal(display.Head(string(out), 300))
	require.NoError(t, err, "%s ran %s and printed %s", shell, display.Head(script.Code, 300), shown)
	return string(out)
}
