package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// handover is what the process of a detached run gets from its starter. It holds secrets, and travels only by a pipe.
// Either Run or Resume is set. Their exported fields come along by themselves, so a new option needs nothing here.
type handover struct {
	Run    *RunRequest
	Resume *ResumeRequest
	// Question and Strict are the unexported fields of Resume.
	Question string
	Strict   bool
	// Texts holds the inputs that are text, byte for byte, as JSON's strings cannot.
	Texts   map[string][]byte
	Secrets []secret.Named
	// Printed holds the secrets that the run's steps printed in the starter's process.
	Printed []secret.Named
}

// handoverReply says that the detached execution has begun, or why it was refused.
type handoverReply struct {
	ID string
	// First is the index in the journal of the execution's first event.
	First   int
	Refusal *domain.Error
}

// detachRun starts a run in a process of its own.
func (e *Engine) detachRun(request RunRequest) (*Report, error) {
	return e.detach(handover{Run: &request}, request.Inputs, request.Options, nil)
}

// detachResume continues a run in a process of its own.
func (e *Engine) detachResume(request ResumeRequest) (*Report, error) {
	job := handover{Resume: &request, Question: request.question, Strict: request.strict, Printed: e.rememberedSecrets(request.ID).List()}
	return e.detach(job, request.Inputs, request.Options, request.Opened)
}

// detach returns a report with the status Running as soon as the execution's first event is in the journal.
func (e *Engine) detach(job handover, inputs domain.Values, options Options, opened func(first int)) (*Report, error) {
	if e.Detacher == nil {
		return nil, domain.Errorf(domain.BadUsage, "a run cannot be detached here")
	}
	job.Secrets = options.ThreadSecrets.List()
	job.Texts = map[string][]byte{}
	for name, value := range inputs {
		if text, isText := value.(string); isText {
			job.Texts[name] = []byte(text)
		}
	}
	request, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	line, err := e.Detacher.Detach(request)
	if err != nil {
		return nil, err
	}
	var reply handoverReply
	if err := json.Unmarshal(line, &reply); err != nil {
		return nil, err
	}
	if reply.Refusal != nil {
		return nil, reply.Refusal
	}
	if opened != nil {
		opened(reply.First)
	}
	return &Report{ID: reply.ID, Outcome: run.Outcome{Status: run.Running}}, nil
}

// ServeDetached is the work of a detached process. It reads one request from its starter, replies once the execution
// has begun or was refused, and returns when it has ended. command returns an awf command about a run, for notifications.
func (e *Engine) ServeDetached(ctx context.Context, requests io.Reader, replies io.Writer, command CommandLine) error {
	var job handover
	if err := json.NewDecoder(requests).Decode(&job); err != nil {
		return domain.Errorf(domain.BadUsage, "cannot read the request for a detached run: %v", err)
	}
	var first int
	reply := func(id string, refusal *domain.Error) {
		_ = json.NewEncoder(replies).Encode(handoverReply{id, first, refusal}) // The run goes on if its starter has gone.
	}
	frontend := &notifier{engine: e, command: command, begun: func(id string) { reply(id, nil) }}
	var report *Report
	var err error
	switch {
	case job.Run != nil:
		job.Run.Inputs = job.restore(&job.Run.Options, job.Run.Inputs, frontend)
		report, err = e.Run(ctx, *job.Run)
	case job.Resume != nil:
		job.Resume.Inputs = job.restore(&job.Resume.Options, job.Resume.Inputs, frontend)
		job.Resume.question, job.Resume.strict = job.Question, job.Strict
		job.Resume.Opened = func(index int) { first = index }
		e.secretsOfRuns.Store(job.Resume.ID, secret.Set{}.WithList(job.Printed))
		report, err = e.Resume(ctx, *job.Resume)
	default:
		err = domain.Errorf(domain.BadUsage, "the request names no run")
	}
	if frontend.runID == "" {
		// Without an error, the journal has refused the execution's first event, and the report says why.
		if err == nil {
			err = cmp.Or(report.Error, domain.Errorf(domain.SystemFault, "the run could not begin"))
		}
		reply("", domain.Classify(err, domain.SystemFault))
		return err
	}
	frontend.notifyOfEnd()
	return err
}

// restore completes the options that came through JSON, and returns the exact inputs.
func (h *handover) restore(options *Options, inputs domain.Values, frontend *notifier) domain.Values {
	options.Detach = false
	options.detached = frontend
	options.Frontend = frontend
	options.AskSecrets = false
	options.ThreadSecrets = secret.Set{}.WithList(h.Secrets)
	exact := domain.Values{}
	maps.Copy(exact, inputs)
	for name, text := range h.Texts {
		exact[name] = string(text)
	}
	return exact
}
