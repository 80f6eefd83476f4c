package client

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/process"
)

const openCodeVariable = "OPENCODE_PERMISSION"

// askInOpenCode returns the variable that makes OpenCode ask, which by default it never does.
// The variable outranks the user's rules, and only OpenCode knows all the places that those come from.
func (l *launch) askInOpenCode(ctx context.Context, supervisor *process.Supervisor, spec process.Spec, notice func(string)) string {
	spec.Argv = append(slices.DeleteFunc(slices.Clone(spec.Argv), func(word string) bool { return word == "acp" }), "debug", "config")
	config, read := output(ctx, supervisor, spec)
	if !read || config != "" && !gjson.Valid(config) {
		notice("`" + l.name + " debug config` did not show your rules, so it may not edit, run commands or fetch")
		config = `{"permission":"deny"}`
	}
	return openCodeVariable + "=" + tighten(gjson.Get(config, "permission"), cmp.Or(l.Env[openCodeVariable], os.Getenv(openCodeVariable)))
}

func output(ctx context.Context, supervisor *process.Supervisor, spec process.Spec) (text string, succeeded bool) {
	child, err := supervisor.Start(spec)
	if err != nil {
		return "", false
	}
	defer context.AfterFunc(ctx, func() { child.Stop(0) })()
	_ = child.Stdin.Close()
	printed, _ := io.ReadAll(child.Stdout) // What is cut is no JSON.
	<-child.Done()
	return string(printed), child.ExitStatus() == "exit status 0"
}

// tighten adds to the user's own value of the variable: edits, commands and fetches are denied where the rules deny them, and else asked for.
// The last rule that matches wins, and a key keeps its first place. So "bash *", which matches just bash, is the key that comes last.
func tighten(rules gjson.Result, own string) string {
	var members []string
	gjson.Parse(own).ForEach(func(key, value gjson.Result) bool {
		members = append(members, key.Raw+":"+value.Raw)
		return true
	})
	for _, tool := range []string{"edit", "bash", "webfetch"} {
		patterns := []string{`"*":"ask"`}
		rules.ForEach(func(name, rule gjson.Result) bool {
			if applies, _ := path.Match(cmp.Or(strings.TrimSuffix(name.Str, " *"), "*"), tool); !applies {
				return true
			}
			rule.ForEach(func(pattern, action gjson.Result) bool {
				key, verdict := cmp.Or(pattern.Raw, `"*"`)+":", `"deny"`
				if action.Str == "allow" || action.Str == "ask" {
					verdict = `"ask"`
				}
				patterns = append(slices.DeleteFunc(patterns, func(earlier string) bool { return strings.HasPrefix(earlier, key) }), key+verdict)
				return true
			})
			return true
		})
		members = append(members, `"`+tool+` *":{`+strings.Join(patterns, ",")+"}")
	}
	return "{" + strings.Join(members, ",") + "}"
}
