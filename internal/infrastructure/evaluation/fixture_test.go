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
)

type object = map[string]domain.Value

func text(source string) domain.Text {
	return domain.Text{Source: source, Pos: domain.Position{File: "w.yaml", Line: 10, Column: 5}, Block: true}
}

func newScope(inputs domain.Values) *domain.Scope {
	workflow := &domain.Workflow{
		Name: "demo", Source: domain.Source{Dir: "/project"},
		Order: []string{"up", "count", "my-step", "later", "skip", "huge"}, States: map[string]*domain.State{},
		Inputs: []domain.Input{{Name: "note"}, {Name: "id", Type: domain.StringInput}, {Name: "five", Type: domain.StringInput}},
	}
	for _, name := range workflow.Order {
		workflow.States[name] = &domain.State{Name: name}
	}
	all := domain.Values{
		"n": 3, "dry": false, "id": "007", "five": "5", "loose": "007", "off": "false", "name": "Ann", "ratio": 1.5,
		"list": []domain.Value{"a b", "c"},
	}
	maps.Copy(all, inputs)
	states := domain.NewStates()
	states.Set("up", &domain.Result{
		Status: domain.Completed, Output: domain.Stream{Text: "up\n"}, JSON: `{"ok":true,"big":12345678901234567890,"l":[1,2]}`,
		Response: domain.Values{"headers": object{"X-Id": "7"}}, Tokens: domain.Tokens{Input: 2, Output: 3},
	})
	states.Set("count", &domain.Result{Status: domain.Completed, Output: domain.Stream{Text: "42\n"}})
	states.Set("my-step", &domain.Result{Status: domain.Failed, ExitCode: 4})
	states.Set("skip", &domain.Result{Status: domain.Skipped})
	states.Set("huge", &domain.Result{Status: domain.Completed, Output: domain.Stream{Log: "huge.log"}})
	return &domain.Scope{
		States: states, CurrentState: "up", Error: &domain.ErrorScope{Message: "boom", Type: "execution", ExitCode: 4},
		Loop: &domain.LoopScope{Item: object{"id": 1, "size": 5}, Index: 1, Length: 2, Parent: &domain.LoopScope{Item: "row", Length: 3}},
		RunScope: &domain.RunScope{
			Workflow: workflow, ID: "run-1", StartedAt: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), Inputs: all,
			Env: map[string]string{"USER": "ann"}, Dirs: map[string]string{"cache_dir": "/cache"},
			Resolve:    func(kind, rest string) string { return filepath.Join("/config", kind, rest) },
			ReadFile:   func(path string) (string, error) { return "text of " + path + "\n", nil },
			StreamPath: func(s domain.Stream) (string, error) { return "/logs/" + s.Log, nil },
			ReadStream: func(s domain.Stream) (string, error) {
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

// run returns what a script prints on a real shell.
func run(t require.TestingT, shell, dir string, script domain.Script) string {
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
	shown, _ := json.Marshal(domain.Head(string(out), 300))
	require.NoError(t, err, "%s ran %s and printed %s", shell, domain.Head(script.Code, 300), shown)
	return string(out)
}
