package workflowfile

import (
	"cmp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// baseKeys are the keys of every state.
func baseKeys() keys[workflow.State] {
	return keys[workflow.State]{
		documented[workflow.State]("type", plainString(), "What the state does."),
		field("description", plainString(), func(s *workflow.State) *string { return &s.Description }, "What the state is for."),
		documented[workflow.State]("use_template", plainString(), "The template that supplies this state's work."),
		documented[workflow.State]("parameters", mapOf(raw()), "The values of the template's parameters."),
	}
}

// workKeys are the keys of every state but a terminal.
func workKeys() keys[workflow.State] {
	addPre := func(s *workflow.State, actions []workflow.Hook) { s.Pre = append(s.Pre, actions...) }
	addPost := func(s *workflow.State, actions []workflow.Hook) { s.Post = append(s.Post, actions...) }
	return keys[workflow.State]{
		onFailureKey(),
		timeoutKey(),
		isolateKey(), setupKey(), mergeKey(),
		field("max_visits", atLeast(integer(), 1), func(s *workflow.State) *int { return &s.MaxVisits },
			"How often routes may lead here before the run stops. Default 50 if the state prompts an agent."),
		custom("approve", ofType("string", "boolean"), readApproval,
			"A question that a person must answer first, or true to ask with the state's name."),
		setter("approval_gate", boolean(), requireApproval, "The same as approve: true."),
		group("hooks", keys[workflow.State]{
			setter("pre", hook(), addPre, "Runs before the state's work."),
			setter("post", hook(), addPost, "Runs after it, on success and on failure."),
		}, "Actions around this state."),
		setter("pre_hook", hook(), addPre, "The same as hooks.pre."),
		setter("post_hook", hook(), addPost, "The same as hooks.post."),
		noEffect[workflow.State]("capture", "every state's streams are kept, as .states.NAME.Output and .Stderr"),
		noEffect[workflow.State]("depends_on", "routes alone decide the order of states"),
		noEffect[workflow.State]("output", whyNoOutputLimit),
	}
}

// routeKeys are the keys of the states that succeed or fail by themselves, which loops and terminals do not.
func routeKeys() keys[workflow.State] {
	transition := object("a transition", keys[workflow.Transition]{
		field("when", text(), func(t *workflow.Transition) *domain.Text { return &t.When },
			"A condition. Without one, the transition always matches."),
		field("goto", text(), func(t *workflow.Transition) *domain.Text { return &t.Goto }, "The next state.").required(),
	})
	return keys[workflow.State]{
		field("on_success", text(), func(s *workflow.State) *domain.Text { return &s.OnSuccess }, "The next state after a success."),
		field("transitions", listOf(transition), func(s *workflow.State) *[]workflow.Transition { return &s.Transitions },
			"Routes tried in order, before on_success and on_failure."),
	}
}

// attemptKeys are the keys of the states that do one piece of work, which can be retried.
func attemptKeys() keys[workflow.State] {
	retry := object("retry", keys[workflow.Retry]{
		field("max_attempts", atLeast(integer(), 1), func(r *workflow.Retry) *int { return &r.MaxAttempts },
			"How often to try, the first time included. Default 1."),
		field("initial_delay", duration(time.Millisecond), func(r *workflow.Retry) *time.Duration { return &r.InitialDelay },
			"The first wait: milliseconds, or a duration such as 2s."),
		field("max_delay", duration(time.Millisecond), func(r *workflow.Retry) *time.Duration { return &r.MaxDelay },
			"The longest wait: milliseconds, or a duration."),
		field("backoff", oneOf[workflow.Backoff]("constant", "linear", "exponential"),
			func(r *workflow.Retry) *workflow.Backoff { return &r.Backoff },
			"How the wait grows. Default constant."),
		field("multiplier", atLeast(number(), 0), func(r *workflow.Retry) *float64 { return &r.Multiplier },
			"The factor of exponential back-off. Default 2."),
		field("jitter", bounded(number(), 0, 1), func(r *workflow.Retry) *float64 { return &r.Jitter },
			"The fraction by which a wait may move either way."),
		field("retryable_exit_codes", listOf(integer()), func(r *workflow.Retry) *[]int { return &r.ExitCodes },
			"Retry only after these exit codes."),
		field("attempt_timeout", duration(time.Second), func(r *workflow.Retry) *time.Duration { return &r.AttemptTimeout },
			"The limit of each attempt: seconds, or a duration. An attempt that reaches it is retried."),
	})
	return keys[workflow.State]{
		field("continue_on_error", boolean(), func(s *workflow.State) *bool { return &s.ContinueOnError },
			"Follow on_success after a failure too."),
		setter("retry", retry, func(s *workflow.State, r workflow.Retry) {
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
	return custom("timeout", literal.schema, read, "The state's limit: seconds, a duration such as 1m30s, or a template. 0 is none.")
}

func onFailureKey() key[workflow.State] {
	status := transformed(integer(), func(d *decoder, n *yaml.Node, status int) int {
		if status < 0 || status > 255 {
			d.warnf(n, "an exit status lies between 1 and 255, so this failure exits with 1")
			return 0
		}
		return status
	})
	inline := object("on_failure", keys[workflow.Terminal]{
		field("message", text(), func(t *workflow.Terminal) *domain.Text { return &t.Message },
			"The error with which the run ends.").required(),
		field("status", status, func(t *workflow.Terminal) *int { return &t.ExitStatus }, "The exit status of awf. Default 1."),
	})
	read := func(d *decoder, n *yaml.Node, s *workflow.State) {
		if n.Kind == yaml.ScalarNode {
			s.OnFailure = d.text(n)
			return
		}
		end := inline.read(d, n)
		s.InlineFailure = &workflow.Terminal{Failure: true, Message: end.Message, ExitStatus: cmp.Or(end.ExitStatus, 1)}
	}
	return custom("on_failure", anyOf(text().schema, inline.schema), read,
		"The next state after a failure, or a message that ends the run.")
}

func readApproval(d *decoder, n *yaml.Node, s *workflow.State) {
	if ask, isBool := asBool(n); isBool {
		requireApproval(s, ask)
		return
	}
	s.Approve = text().read(d, n)
	requireApproval(s, true)
}

// requireApproval gives a state a default question with its name, if ask is set and it has no question yet.
func requireApproval(s *workflow.State, ask bool) {
	if ask && !s.Approve.IsSet() {
		s.Approve = domain.Text{Source: "Run " + strings.ReplaceAll(workflow.WrittenName(s.Name), "{{", `{{"{{"}}`) + "?", Pos: s.Pos}
	}
}
