package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"awf/internal/domain"
)

// OpenCode and its fork Kilo ask for nothing by default, so awf starts them with rules that make them ask.
// Those rules outrank the user's and must repeat the user's denials. Only the agent knows all the places
// that its rules come from, so awf has it print them first.

// The order of rules decides which one wins, and Go's maps would lose it. So this file reads and edits them with gjson and sjson.

var (
	openCodeDialect = dialect{
		name: "opencode", keepsOrder: true, continues: alwaysContinues, resendsUnmarked: true, outputLimit: 32000, adjust: adjustForOpenCode2,
		readLimit: openCodeLimit,
	}
	kiloDialect = dialect{
		name: "kilo", keepsOrder: true, continues: alwaysContinues, resendsUnmarked: true, outputLimit: 32000, readLimit: openCodeLimit,
	}
)

func alwaysContinues(*replyText) bool { return true }

// adjustForOpenCode2 stops the guessing for version 2, which reports both a dropped stream and a reply that was cut.
func adjustForOpenCode2(d *dialect, version string) {
	if strings.HasPrefix(version, "2.") {
		d.resendsUnmarked = false
		d.outputLimit = 0
	}
}

// askInOpenCode returns the variables that make either major version of OpenCode ask.
func askInOpenCode(ctx context.Context, start agentStart) ([]string, error) {
	// Version 1 prints a bare number. Version 2 must be known first, as "debug config" would leave its background service running.
	if version, _ := start.output(ctx, "--version"); strings.HasPrefix(version, "opencode v") {
		return askInOpenCode2(ctx, start)
	}
	return askInOpenCode1(ctx, start, "OPENCODE")
}

// askInKilo returns the variables that make Kilo ask.
func askInKilo(ctx context.Context, start agentStart) ([]string, error) {
	return askInOpenCode1(ctx, start, "KILO")
}

// openCodeRule is a permission rule in the form of version 2. Of the rules that match a call, the last one wins.
type openCodeRule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

// tighten returns rules for one action that deny what the given rules deny, and ask for everything else.
func tighten(rules []openCodeRule, action string) []openCodeRule {
	tightened := []openCodeRule{{action, "*", "ask"}}
	for _, rule := range rules {
		if applies, _ := path.Match(strings.TrimSuffix(rule.Action, " *"), action); !applies {
			continue
		}
		rule.Action = action
		if rule.Effect == "allow" || rule.Effect == "ask" {
			rule.Effect = "ask"
		} else {
			rule.Effect = "deny"
		}
		isOverridden := func(earlier openCodeRule) bool { return rule.Resource == "*" || earlier.Resource == rule.Resource }
		tightened = slices.DeleteFunc(tightened, isOverridden)
		if len(tightened) != 1 || tightened[0].Effect != rule.Effect {
			tightened = append(tightened, rule)
		}
	}
	return tightened
}

// askInOpenCode1 sets the general rules, and those of the modes and subagents, which outrank the general ones.
func askInOpenCode1(ctx context.Context, start agentStart, prefix string) ([]string, error) {
	printed, err := start.output(ctx, "debug", "config")
	if err != nil || printed != "" && !gjson.Valid(printed) || gjson.Parse(printed).IsArray() {
		start.notice("`" + start.program + " debug config` did not show your rules, so it may not edit, run commands or fetch")
		printed = `{"permission":"deny"}`
	}
	general := rulesOfVersion1(gjson.Get(printed, "permission"))
	permission, err := start.editVariable(prefix + "_PERMISSION")
	if err != nil {
		return nil, err
	}
	permission.setRulesOfVersion1("", general)

	config, err := start.editVariable(prefix + "_CONFIG_CONTENT")
	if err != nil {
		return nil, err
	}
	rulesOf := func(agent string) string { return "agent.:" + gjson.Escape(agent) + ".permission." }
	subagents := []string{"general", "explore"}
	for name, agent := range gjson.Get(printed, "agent").ForEach {
		if !slices.Contains([]string{"build", "code", "plan"}, name.Str) { // These are the modes that awf selects.
			subagents = append(subagents, name.Str)
		} else if own := rulesOfVersion1(agent.Get("permission")); len(own) > 0 {
			config.setRulesOfVersion1(rulesOf(name.Str), slices.Concat(general, own))
		}
	}
	// A subagent's requests never reach the client, and the turn would wait for ever. So it is denied what it would ask for.
	for _, name := range subagents {
		config.setRulesOfVersion1(rulesOf(name), []openCodeRule{{"*", "*", "deny"}})
		config.set(rulesOf(name)+gjson.Escape("external_directory *"), "deny")
		config.set(rulesOf(name)+gjson.Escape("doom_loop *"), "deny")
		config.set(rulesOf(name)+gjson.Escape("read *"), map[string]string{"*.env": "deny", "*.env.*": "deny"})
	}
	return []string{permission.String(), config.String()}, nil
}

// rulesOfVersion1 flattens a "permission" setting, in which an effect alone stands for all tools or all patterns.
func rulesOfVersion1(permission gjson.Result) []openCodeRule {
	var rules []openCodeRule
	for tool, patterns := range permission.ForEach {
		for pattern, effect := range patterns.ForEach {
			rules = append(rules, openCodeRule{cmp.Or(tool.Str, "*"), cmp.Or(pattern.Str, "*"), effect.Str})
		}
	}
	return rules
}

// setRulesOfVersion1 writes tightened rules into the "permission" setting at a path.
// A key that the user has set keeps its earlier place, so the rules for bash go under "bash *", which matches just bash.
func (v *jsonVariable) setRulesOfVersion1(at string, rules []openCodeRule) {
	for _, tool := range []string{"edit", "bash", "webfetch"} {
		path := at + gjson.Escape(tool+" *")
		v.set(path, object{})
		for _, rule := range tighten(rules, tool) {
			v.set(path+".:"+gjson.Escape(rule.Resource), rule.Effect)
		}
	}
}

// askInOpenCode2 appends to the rules of each mode and subagent, as those come after all others.
func askInOpenCode2(ctx context.Context, start agentStart) ([]string, error) {
	agents, err := listOpenCodeAgents(ctx, start)
	if err != nil {
		return nil, err
	}
	config, err := start.editVariable("OPENCODE_CONFIG_CONTENT")
	if err != nil {
		return nil, err
	}
	for _, agent := range agents {
		for _, action := range []string{"edit", "shell", "webfetch", "websearch"} {
			for _, rule := range tighten(agent.Permissions, action) {
				config.set("agents.:"+gjson.Escape(agent.ID)+".permissions.-1", rule)
			}
		}
	}
	return []string{config.String()}, nil
}

// openCodeAgent is a mode or a subagent of OpenCode 2, with all the rules that apply to it.
type openCodeAgent struct {
	ID          string
	Permissions []openCodeRule
}

// listOpenCodeAgents tries more than once, as the command gives up on its own server when the machine is busy.
func listOpenCodeAgents(ctx context.Context, start agentStart) ([]openCodeAgent, error) {
	const attempts = 4
	var err error
	for range attempts {
		var printed string
		printed, err = start.output(ctx, "debug", "agents", "--standalone")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			continue
		}
		var agents []openCodeAgent
		if json.Unmarshal([]byte(printed), &agents) == nil && len(agents) > 0 {
			return agents, nil
		}
		err = errors.New("it printed no list of agents")
	}
	return nil, domain.Errorf(domain.ExecutionFailed,
		"`%s debug agents` did not show your rules, so awf cannot make it ask: %v", start.program, err)
}

// output runs the agent's program with other arguments in place of "acp", and returns what it printed.
func (s agentStart) output(ctx context.Context, arguments ...string) (string, error) {
	spec := s.spec
	spec.Argv = append(slices.DeleteFunc(slices.Clone(spec.Argv), func(word string) bool { return word == "acp" }), arguments...)
	child, err := s.supervisor.Start(spec)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { child.Stop(0) })()
	_ = child.Stdin.Close()
	printed, _ := io.ReadAll(child.Stdout) // Output that is cut short fails later, as it is not JSON.
	<-child.Done()
	if status := child.ExitStatus(); status != "exit status 0" {
		return "", errors.New(withQuote(status, lastLines(child.StderrTail())))
	}
	return string(printed), nil
}

// jsonVariable is an environment variable that holds a JSON object, whose members keep their order.
type jsonVariable struct{ name, value string }

// editVariable starts from the value that the user has given a variable, which may hold comments.
func (s agentStart) editVariable(name string) (*jsonVariable, error) {
	value, err := hujson.Minimize([]byte(cmp.Or(s.env[name], os.Getenv(name), "{}")))
	if err != nil || !gjson.ParseBytes(value).IsObject() {
		return nil, domain.Errorf(domain.ExecutionFailed, "%s is not a JSON object, so awf cannot add the rules that make %s ask", name, s.program)
	}
	return &jsonVariable{name, string(value)}, nil
}

// set takes a path in sjson's syntax, in which a colon marks a key that may look like an index.
func (v *jsonVariable) set(path string, value domain.Value) {
	v.value, _ = sjson.Set(v.value, path, value) // Only a path with an unescaped wildcard fails.
}

func (v *jsonVariable) String() string { return v.name + "=" + v.value }
