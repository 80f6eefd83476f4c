package workflowfile

import (
	"cmp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// baseKeys are those of every state.
func baseKeys() keys[workflow.State] {
	type S = workflow.State
	return keys[S]{
		passed[S]("type", plain(), "What the state does."),
		field("description", plain(), func(s *S) *string { return &s.Description }, "What the state is for."),
		passed[S]("use_template", plain(), "The template that supplies this state's work."),
		passed[S]("parameters", mapOf(raw()), "The values of the template's parameters."),
	}
}

// workKeys are those of every state but a terminal.
func workKeys() keys[workflow.State] {
	type S = workflow.State
	addPre := func(s *S, actions []workflow.Hook) { s.Pre = append(s.Pre, actions...) }
	addPost := func(s *S, actions []workflow.Hook) { s.Post = append(s.Post, actions...) }
	return keys[S]{
		onFailure(),
		timeoutKey(),
		field("max_visits", atLeast(integer(), 1), func(s *S) *int { return &s.MaxVisits }, "How often routes may lead here before the run stops. Default 50 if the state prompts an agent."),
		{name: "approve", read: readApproval, schema: ofType("string", "boolean"), help: "A question that a person must answer first, or true to ask with the state's name."},
		effect("approval_gate", boolean(), askByName, "The same as approve: true."),
		group("hooks", keys[S]{
			effect("pre", hook(), addPre, "Runs before the state's work."),
			effect("post", hook(), addPost, "Runs after it, on success and on failure."),
		}, "Actions around this state."),
		effect("pre_hook", hook(), addPre, "The same as hooks.pre."),
		effect("post_hook", hook(), addPost, "The same as hooks.post."),
		idle[S]("capture", "every state's streams are kept, as .states.NAME.Output and .Stderr"),
		idle[S]("depends_on", "routes alone decide the order of states"),
		idle[S]("output", whyNoOutputLimit),
	}
}

// routeKeys are those of the states that end in a success or a failure of their own.
func routeKeys() keys[workflow.State] {
	type S = workflow.State
	type T = workflow.Transition
	transition := object("a transition", keys[T]{
		field("when", text(), func(t *T) *domain.Text { return &t.When }, "A condition. Without one, the transition always matches."),
		field("goto", text(), func(t *T) *domain.Text { return &t.Goto }, "The next state.").required(),
	})
	return keys[S]{
		field("on_success", text(), func(s *S) *domain.Text { return &s.OnSuccess }, "The next state after a success."),
		field("transitions", listOf(transition), func(s *S) *[]T { return &s.Transitions }, "Routes tried in order, before on_success and on_failure."),
	}
}

// attemptKeys are those of the states that do one piece of work.
func attemptKeys() keys[workflow.State] {
	type S = workflow.State
	type R = workflow.Retry
	retry := object("retry", keys[R]{
		field("max_attempts", atLeast(integer(), 1), func(r *R) *int { return &r.MaxAttempts }, "How often to try, the first time included. Default 1."),
		field("initial_delay", duration(time.Millisecond), func(r *R) *time.Duration { return &r.InitialDelay }, "The first wait: milliseconds, or a duration such as 2s."),
		field("max_delay", duration(time.Millisecond), func(r *R) *time.Duration { return &r.MaxDelay }, "The longest wait: milliseconds, or a duration."),
		field("backoff", oneOf[workflow.Backoff]("constant", "linear", "exponential"), func(r *R) *workflow.Backoff { return &r.Backoff }, "How the wait grows. Default constant."),
		field("multiplier", atLeast(number(), 0), func(r *R) *float64 { return &r.Multiplier }, "The factor of exponential back-off. Default 2."),
		field("jitter", bounded(number(), 0, 1), func(r *R) *float64 { return &r.Jitter }, "The fraction by which a wait may move either way."),
		field("retryable_exit_codes", listOf(integer()), func(r *R) *[]int { return &r.ExitCodes }, "Retry only after these exit codes."),
	})
	return keys[S]{
		field("continue_on_error", boolean(), func(s *S) *bool { return &s.ContinueOnError }, "Follow on_success after a failure too."),
		effect("retry", retry, func(s *S, r R) {
			r.MaxAttempts = max(r.MaxAttempts, 1)
			r.Backoff = cmp.Or(r.Backoff, workflow.Constant)
			r.Multiplier = cmp.Or(r.Multiplier, 2)
			s.Retry = &r
		}, "Try again after a failure."),
	}
}

func timeoutKey() key[workflow.State] {
	literal := duration(time.Second)
	read := func(d *decoder, n *yaml.Node, s *workflow.State) {
		s.Timeout = d.text(n)
		if !domain.IsTemplate(n.Value) {
			literal.read(d, n)
		}
	}
	return key[workflow.State]{name: "timeout", read: read, schema: literal.schema, help: "The state's limit: seconds, a duration such as 1m30s, or a template. 0 is none."}
}

func onFailure() key[workflow.State] {
	type T = workflow.Terminal
	status := converted(integer(), func(d *decoder, n *yaml.Node, status int) int {
		if status < 0 || status > 255 {
			d.warnf(n, "an exit status lies between 1 and 255, so this failure exits with 1")
			return 0
		}
		return status
	})
	inline := object("on_failure", keys[T]{
		field("message", text(), func(t *T) *domain.Text { return &t.Message }, "The error with which the run ends.").required(),
		field("status", status, func(t *T) *int { return &t.ExitStatus }, "The exit status of awf. Default 1."),
	})
	read := func(d *decoder, n *yaml.Node, s *workflow.State) {
		if n.Kind == yaml.ScalarNode {
			s.OnFailure = d.text(n)
			return
		}
		end := inline.read(d, n)
		s.InlineFailure = &T{Failure: true, Message: end.Message, ExitStatus: cmp.Or(end.ExitStatus, 1)}
	}
	return key[workflow.State]{name: "on_failure", read: read, schema: anyOf(text().schema, inline.schema), help: "The next state after a failure, or a message that ends the run."}
}

func readApproval(d *decoder, n *yaml.Node, s *workflow.State) {
	if ask, isBool := asBool(n); isBool {
		askByName(s, ask)
		return
	}
	s.Approve = text().read(d, n)
	askByName(s, true)
}

// askByName gives a state that asks, and has no question of its own, one with its name.
func askByName(s *workflow.State, ask bool) {
	if ask && !s.Approve.IsSet() {
		s.Approve = domain.Text{Source: "Run " + strings.ReplaceAll(s.Name, "{{", `{{"{{"}}`) + "?", Pos: s.Pos}
	}
}
