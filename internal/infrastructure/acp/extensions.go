package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/jsonschema-go/jsonschema"

	"awf/internal/application"
	"awf/internal/domain"
	"awf/internal/ports"
)

const (
	defaultRunCount = 50
	maxRunCount     = 1000
)

// extension is a method for programs. Its catalogue entry comes from the types that it decodes and returns.
type extension struct {
	name, description string
	params, result    reflect.Type
	serve             func(*Agent, json.RawMessage) (any, error)
}

func newExtension[P, R any](name, description string, serve func(*Agent, P) (R, error)) extension {
	return extension{name, description, reflect.TypeFor[P](), reflect.TypeFor[R](), func(a *Agent, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil && raw != nil {
			return nil, domain.Errorf(domain.BadUsage, "the params of %s: %v", name, err)
		}
		return serve(a, params)
	}}
}

func extensions() []extension {
	return []extension{
		newExtension("_awf/workflows", "Lists a directory's workflows, each with a JSON Schema of its inputs.", (*Agent).workflows),
		newExtension("_awf/run", "Runs a workflow with typed inputs, as a turn of a session: updates, permission requests and session/cancel work as for a prompt.", (*Agent).run),
		newExtension("_awf/runs", "Lists the runs of a directory's project, the latest first.", (*Agent).runs),
		newExtension("_awf/follow", "Waits for the end of a loaded session's latest turn, which an earlier connection may have begun.", (*Agent).follow),
	}
}

func extensionNames() (names []string) {
	for _, method := range extensions() {
		names = append(names, method.name)
	}
	return names
}

// ExtensionCatalogue returns the extension methods as JSON, with schemas of their params and results.
func ExtensionCatalogue() []byte {
	type entry struct {
		Name        string             `json:"name"`
		Description string             `json:"description"`
		Params      *jsonschema.Schema `json:"params"`
		Result      *jsonschema.Schema `json:"result"`
	}
	var methods []entry
	for _, method := range extensions() {
		// These types are plain data, so neither call fails.
		params, _ := jsonschema.ForType(method.params, nil)
		result, _ := jsonschema.ForType(method.result, nil)
		params.AdditionalProperties = nil
		methods = append(methods, entry{method.name, method.description, params, result})
	}
	catalogue, _ := json.MarshalIndent(map[string][]entry{"methods": methods}, "", "  ")
	return append(catalogue, '\n')
}

// HandleExtensionMethod serves the methods whose names start with an underscore.
func (a *Agent) HandleExtensionMethod(_ context.Context, name string, params json.RawMessage) (any, error) {
	return handle(a, func() (json.RawMessage, error) {
		for _, method := range extensions() {
			if method.name != name {
				continue
			}
			result, err := method.serve(a, params)
			if err != nil {
				return nil, err
			}
			encoded, err := json.Marshal(result)
			return a.mask().JSON(encoded), err
		}
		return nil, unsupported{name}
	})
}

type workflowsParams struct {
	Cwd string `json:"cwd" jsonschema:"an absolute directory"`
}

type workflowsReply struct {
	Workflows []workflowEntry `json:"workflows"`
}

type workflowEntry struct {
	Name        string      `json:"name" jsonschema:"what _awf/run takes as workflow"`
	Description string      `json:"description,omitempty"`
	Problem     string      `json:"problem,omitempty" jsonschema:"why the file cannot be read"`
	InputSchema inputSchema `json:"inputSchema"`
}

type inputSchema struct {
	Type       string                   `json:"type"`
	Properties map[string]inputProperty `json:"properties"`
	Required   []string                 `json:"required,omitempty"`
}

type inputProperty struct {
	Type        domain.InputType `json:"type,omitempty"`
	Description string           `json:"description,omitempty"`
	Default     domain.Value     `json:"default,omitempty"`
	Enum        []domain.Value   `json:"enum,omitempty"`
	Pattern     string           `json:"pattern,omitempty"`
	Minimum     *int             `json:"minimum,omitempty"`
	Maximum     *int             `json:"maximum,omitempty"`
	WriteOnly   bool             `json:"writeOnly,omitempty" jsonschema:"a secret, which may also come from the environment"`
}

func (a *Agent) project(cwd string) (ports.Project, error) {
	dir, err := a.sessions.Confine(cwd)
	if err != nil {
		return nil, err
	}
	return a.sessions.Engine.Projects(dir), nil
}

func (a *Agent) workflows(params workflowsParams) (workflowsReply, error) {
	reply := workflowsReply{Workflows: []workflowEntry{}}
	project, err := a.project(params.Cwd)
	if err != nil {
		return reply, err
	}
	for _, listing := range project.List() {
		reply.Workflows = append(reply.Workflows, workflowEntry{listing.Ref, listing.Description, listing.Problem, describeInputs(listing.Inputs)})
	}
	return reply, nil
}

func describeInputs(inputs []domain.Input) inputSchema {
	schema := inputSchema{Type: "object", Properties: map[string]inputProperty{}}
	for _, in := range inputs {
		typed := func(value domain.Value) domain.Value {
			converted, _ := domain.Input{Type: in.Type}.Accept(value, nil)
			return converted
		}
		property := inputProperty{Type: in.Type, Description: in.Description, Pattern: in.Pattern, Minimum: in.Min, Maximum: in.Max, WriteOnly: in.IsSecret()}
		for _, choice := range in.Enum {
			property.Enum = append(property.Enum, typed(choice))
		}
		if in.IsOpen() && !in.IsSecret() {
			schema.Required = append(schema.Required, in.Name)
		} else if in.Default != nil && !in.IsSecret() {
			property.Default = typed(in.Default)
		}
		schema.Properties[in.Name] = property
	}
	return schema
}

type runParams struct {
	SessionID string        `json:"sessionId"`
	Workflow  string        `json:"workflow"`
	Inputs    domain.Values `json:"inputs,omitempty"`
}

// turnReply is the response to a prompt, and what a program wants to know beside it.
type turnReply struct {
	StopReason sdk.StopReason `json:"stopReason"`
	Meta       *turnMeta      `json:"_meta,omitempty" jsonschema:"absent if the turn ran no workflow and did not fail"`
	Outputs    domain.Values  `json:"outputs,omitempty"`
	Error      string         `json:"error,omitempty" jsonschema:"why the run failed"`
	Question   string         `json:"question,omitempty" jsonschema:"what a parked run waits for; the next prompt answers it"`
}

type turnMeta struct {
	AWF runMeta `json:"awf"`
}

type runMeta struct {
	RunID  string           `json:"runId,omitempty"`
	Status domain.Status    `json:"status,omitempty" jsonschema:"completed, failed, parked or cancelled"`
	Error  domain.ErrorKind `json:"error,omitempty" jsonschema:"why the prompt failed, if no run tells"`
}

func replyTo(result application.TurnResult) turnReply {
	reply := turnReply{StopReason: sdk.StopReasonEndTurn}
	if result.Cancelled {
		reply.StopReason = sdk.StopReasonCancelled
	}
	if result.Error != "" {
		reply.Meta = &turnMeta{runMeta{Error: result.Error}}
	}
	if run := result.Run; run != nil {
		reply.Meta, reply.Outputs = &turnMeta{runMeta{RunID: run.ID, Status: run.Status}}, run.Outputs
		reply.Error, reply.Question = cmp.Or(run.Error, &domain.Error{}).Message, cmp.Or(run.Question, &domain.Question{}).Title
	}
	return reply
}

func (a *Agent) run(params runParams) (turnReply, error) {
	if params.Workflow == "" {
		return turnReply{}, domain.Errorf(domain.BadUsage, "workflow is required")
	}
	return a.turn(application.PromptRequest{SessionID: params.SessionID, Workflow: params.Workflow, Inputs: params.Inputs})
}

type runsParams struct {
	Cwd      string        `json:"cwd" jsonschema:"an absolute directory"`
	Workflow string        `json:"workflow,omitempty"`
	Status   domain.Status `json:"status,omitempty"`
	Limit    int           `json:"limit,omitempty" jsonschema:"from 1 to 1000; 50 if absent"`
}

type runsReply struct {
	Runs []runEntry `json:"runs"`
}

type runEntry struct {
	RunID      string        `json:"runId"`
	Workflow   string        `json:"workflow"`
	Status     domain.Status `json:"status" jsonschema:"running, interrupted, completed, failed, parked or cancelled"`
	State      string        `json:"state,omitempty"`
	StartedAt  time.Time     `json:"startedAt"`
	DurationMS int64         `json:"durationMs"`
}

func (a *Agent) runs(params runsParams) (runsReply, error) {
	reply := runsReply{Runs: []runEntry{}}
	project, err := a.project(params.Cwd)
	if err != nil {
		return reply, err
	}
	if params.Limit < 0 || params.Limit > maxRunCount {
		return reply, domain.Errorf(domain.BadUsage, "limit must be from 1 to %d", maxRunCount)
	}
	for run, damage := range a.sessions.Engine.Journal.Runs(domain.RunFilter{Project: project.Root(), Workflow: params.Workflow, Status: params.Status}) {
		if damage != nil {
			continue
		}
		reply.Runs = append(reply.Runs, runEntry{run.ID, run.Ref, run.Status, run.State, run.Started.UTC(), run.Duration.Milliseconds()})
		if len(reply.Runs) == cmp.Or(params.Limit, defaultRunCount) {
			break
		}
	}
	return reply, nil
}

type followParams struct {
	SessionID string `json:"sessionId"`
}

type followReply struct {
	StopReason sdk.StopReason `json:"stopReason"`
	Meta       *turnMeta      `json:"_meta,omitempty" jsonschema:"absent if the turn ran no workflow and did not fail"`
	Turns      int            `json:"turns" jsonschema:"how many prompts the session's thread has had"`
}

func (a *Agent) follow(params followParams) (followReply, error) {
	a.held.Load().Release()
	// The connection's end must not answer: a bridge would take that for the end of the turn.
	result, turns, err := a.sessions.Follow(context.Background(), a, params.SessionID)
	reply := replyTo(result)
	return followReply{reply.StopReason, reply.Meta, turns}, err
}
