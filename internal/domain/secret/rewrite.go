package secret

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Rewriter changes text, such as Secrets.Mask.
type Rewriter func(string) string

// Event returns a copy of e with all that can hold a user's data rewritten. Paths, kinds and the names of states
// and options stay.
func (f Rewriter) Event(e run.Event) run.Event { return f.event(e, f) }

// event takes a rewriter of its own for the text of workflow files.
func (f Rewriter) event(e run.Event, files Rewriter) run.Event {
	e.Run = edited(e.Run, func(run *run.Info) {
		run.Source, run.Inputs = *files.source(&run.Source), f.Values(run.Inputs)
		run.Mocks = maps.Clone(run.Mocks)
		for key, value := range run.Mocks {
			run.Mocks[key] = f(value)
		}
	})
	e.Resume = edited(e.Resume, func(r *run.Resume) { r.Source, r.Inputs = files.source(r.Source), f.Values(r.Inputs) })
	e.Step = edited(e.Step, func(s *run.StepInfo) { f.each(&s.Detail, &s.Dir, &s.Description) })
	e.Progress = edited(e.Progress, func(p *run.Progress) { f.each(&p.Item) })
	e.Result = edited(e.Result, f.result)
	e.Decision = edited(e.Decision, func(d *run.Decision) {
		d.Source, d.Error, d.Turn = files.source(d.Source), f.Error(d.Error), edited(d.Turn, f.result)
		if !strings.HasSuffix(string(e.Path), string(run.Path("").Part("route"))) {
			d.Values = f.Values(d.Values)
		}
	})
	e.Question = f.Question(e.Question)
	if e.Answer != nil && e.Answer.Shown == "" { // Else it is an option of an approval or a breakpoint.
		e.Answer = edited(e.Answer, func(a *run.Answer) { f.each(&a.Text) })
	}
	e.Notice = edited(e.Notice, func(n *run.Notice) { f.each(&n.Text) })
	e.Outcome = edited(e.Outcome, func(o *run.Outcome) {
		o.Message, o.Error, o.Question, o.Outputs = f(o.Message), f.Error(o.Error), f.Question(o.Question), f.Values(o.Outputs)
		o.Culprit = edited(o.Culprit, f.culprit)
	})
	return e
}

// Question returns a rewritten copy of q. The IDs of options stay.
func (f Rewriter) Question(q *run.Question) *run.Question {
	return edited(q, func(q *run.Question) {
		f.each(&q.Title, &q.Detail, &q.Dir, &q.Problem)
		q.Options = slices.Clone(q.Options)
		for i := range q.Options {
			f.each(&q.Options[i].Label)
		}
		q.Input = edited(q.Input, func(in *workflow.Input) { f.each(&in.Description) })
		q.Tool = edited(q.Tool, func(tool *run.ToolRequest) {
			f.each(&tool.Title, &tool.Detail)
			tool.Raw = f.JSON(tool.Raw)
		})
	})
}

// Error returns a rewritten copy of err.
func (f Rewriter) Error(err *domain.Error) *domain.Error {
	return edited(err, func(err *domain.Error) {
		f.each(&err.Message)
		err.Diagnostics = slices.Clone(err.Diagnostics)
		for i := range err.Diagnostics {
			f.each(&err.Diagnostics[i].Message, &err.Diagnostics[i].SourceLine)
		}
	})
}

// Values returns a copy of values with each string and inner key rewritten. A number that is a secret becomes
// a marker, and that marker a number again.
func (f Rewriter) Values(values domain.Values) domain.Values {
	if values == nil {
		return nil
	}
	rewritten := make(domain.Values, len(values))
	for name, value := range values {
		rewritten[name] = f.value(value)
	}
	return rewritten
}

func (f Rewriter) value(value domain.Value) domain.Value {
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(value, numberForm+markerEnd) {
			if number, err := domain.ParseJSON(f(value)); err == nil {
				return number
			}
		}
		return f(value)
	case []domain.Value:
		list := make([]domain.Value, len(value))
		for i, item := range value {
			list[i] = f.value(item)
		}
		return list
	case map[string]domain.Value:
		object := make(map[string]domain.Value, len(value))
		for key, item := range value {
			object[f(key)] = f.value(item)
		}
		return object
	case int, float64, json.Number:
		if start, rest, found := strings.Cut(f(domain.Format(value)), markerEnd); found && rest == "" && strings.HasPrefix(start, markerStart) {
			return start + numberForm + markerEnd
		}
	}
	return value
}

func (f Rewriter) result(r *run.Result) {
	for _, stream := range []*run.Stream{&r.Output, &r.Stderr} {
		if stream.Log == "" { // The end of a log is masked as the log is.
			stream.Text = run.Bytes(f(string(stream.Text)))
		}
	}
	if r.Response != nil {
		r.Response = f.value(map[string]domain.Value(r.Response)).(map[string]domain.Value)
	}
	r.JSON, r.Error = f(r.JSON), f.Error(r.Error)
	r.Culprit, r.Exchanges = edited(r.Culprit, f.culprit), slices.Clone(r.Exchanges)
	for i := range r.Exchanges {
		f.each(&r.Exchanges[i].System, &r.Exchanges[i].Prompt, &r.Exchanges[i].Reply)
	}
}

func (f Rewriter) culprit(c *run.Culprit) { f.each(&c.Reason, &c.Tail) }

func (f Rewriter) source(source *workflow.Source) *workflow.Source {
	return edited(source, func(source *workflow.Source) {
		f.each(&source.Text)
		source.Templates = maps.Clone(source.Templates)
		for name, file := range source.Templates {
			source.Templates[name] = workflow.File{Path: file.Path, Text: f(file.Text)}
		}
	})
}

func (f Rewriter) each(texts ...*string) {
	for _, text := range texts {
		*text = f(*text)
	}
}

// edited returns a changed copy of *original, or nil for nil.
func edited[T any](original *T, change func(*T)) *T {
	if original == nil {
		return nil
	}
	changed := *original
	change(&changed)
	return &changed
}
