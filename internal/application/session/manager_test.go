package session_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/session"
	"awf/internal/awftest"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// editor is an editor with one session. It writes down what it is shown, a line each.
type editor struct {
	*session.Manager
	t  *testing.T
	id string
	// choose answers requests for permission. Without it they wait.
	choose func(*run.Question) string

	mu       sync.Mutex
	lines    []string
	commands []run.SlashCommand
}

// openEditor opens a session, or loads the one with this id.
func openEditor(t *testing.T, b *awftest.Fixture, sessions *session.Manager, id string) *editor {
	d := &editor{Manager: sessions, t: t}
	request := session.OpenRequest{Editor: d, ID: id, Dir: b.Dir}
	var state session.State
	var err error
	if id == "" {
		state, err = sessions.HandleSessionNew(request)
	} else {
		state, err = sessions.HandleSessionLoad(request, true)
	}
	require.NoError(t, err)
	d.id = state.ID
	t.Cleanup(func() { sessions.Disconnect(d) })
	return d
}

// send returns how the turn ended, and all that was shown since the last call.
func (d *editor) send(text string) (session.TurnResult, string) {
	d.Announce(d, d.id)
	result, err := d.HandleSessionPrompt(session.PromptRequest{Editor: d, SessionID: d.id, Blocks: []run.Block{{Text: text}}})
	assert.NoError(d.t, err)
	return result, d.take()
}

func (d *editor) take() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	shown := strings.Join(d.lines, "\n")
	d.lines = nil
	return shown
}

func (d *editor) await(text string) {
	require.Eventually(d.t, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return strings.Contains(strings.Join(d.lines, "\n"), text)
	}, 20*time.Second, time.Millisecond, text)
}

func (d *editor) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

func (d *editor) Show(_ string, event run.Event) {
	switch event.Kind {
	case run.StepOutput:
		d.note("out " + strings.TrimSpace(event.Output.Text))
	case run.Asked:
		d.note(strings.TrimSpace(fmt.Sprint("asked ", event.Question.Title, " ", event.Question.Problem)))
	case run.RunFinished:
		d.note(string(event.Outcome.Status))
	}
}

func (d *editor) Say(_, text string)  { d.note(text) }
func (d *editor) Echo(_, text string) { d.note("> " + text) }
func (d *editor) Unblock()            {}
func (d *editor) Settle(string)       {}

func (d *editor) SetTitle(_, _ string) {}
func (d *editor) OffersForms() bool    { return false }

func (d *editor) RequestForm(context.Context, string, run.Form) (run.FormReply, error) {
	return run.FormReply{}, ports.ErrNoAnswer
}

func (d *editor) Commands(_ string, commands []run.SlashCommand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.commands = commands
}

func (d *editor) RequestPermission(ctx context.Context, _ string, question *run.Question) (string, error) {
	if d.choose != nil {
		return d.choose(question), nil
	}
	<-ctx.Done()
	return "", ctx.Err()
}

var _ ports.Editor = (*editor)(nil)

func writeDeploy(b *awftest.Fixture) {
	b.Workflow("deploy", "inputs: [{name: dir, required: true, validation: {pattern: ^/}}, {name: db_password, default: ''}]",
		"show: {type: step, command: 'echo {{.inputs.dir}} {{.inputs.db_password}}', on_success: done}")
}

func TestAParkedQuestionOutlivesWrongAnswersBuiltInsAndARestart(t *testing.T) {
	b := awftest.New(t)
	writeDeploy(b)
	first := openEditor(t, b, b.Sessions(), "")
	_, shown := first.send("/deploy")
	assert.Equal(t, "asked dir\nparked", shown)
	_, shown = first.send("srv")
	assert.Equal(t, "asked dir \"srv\" does not match ^/\nparked", shown)
	_, shown = first.send("/status")
	assert.Contains(t, shown, "is **parked**")

	b.Restart()
	second := openEditor(t, b, b.Sessions(), first.id)
	assert.Regexp(t, `^> /deploy\nasked dir\nparked\n> srv\nasked dir .*\nparked\n> /status\nRun `, second.take())
	result, shown := second.send("/srv/app")
	assert.Equal(t, "out /srv/app\ncompleted", shown)
	assert.Equal(t, run.Completed, result.Run.Status)
}

func TestACancelOrAnotherWorkflowReleasesTheParkedRun(t *testing.T) {
	b := awftest.New(t)
	writeDeploy(b)
	d := openEditor(t, b, b.Sessions(), "")
	parked, _ := d.send("/deploy")
	d.HandleSessionCancel(d, d.id)
	_, shown := d.send("/srv/app")
	assert.Contains(t, shown, "**Workflows**")

	again, _ := d.send("/deploy")
	d.send("/deploy /x")
	for _, id := range []string{parked.Run.ID, again.Run.ID} {
		summary, err := b.Journal.Summary(id)
		require.NoError(t, err)
		assert.Equal(t, run.Cancelled, summary.Status)
	}
}

func TestASecretTypedInTheChatIsNotStoredAndAMissingOneIsNotAskedFor(t *testing.T) {
	b := awftest.New(t)
	writeDeploy(b)
	b.Workflow("login", "inputs: [{name: pin, secret: true, required: true}]", "go: {type: step, command: 'true', on_success: done}")
	d := openEditor(t, b, b.Sessions(), "")
	_, shown := d.send("/deploy /x db_password=hunter22")
	assert.Equal(t, "out /x ***{inputs.db_password}\ncompleted", shown)
	d.send("/deplyo db_password=hunter22")
	b.Write(".awf/config.yaml", "default_agent: mine\n")
	d.send("is hunter22 strong enough?")
	assert.Contains(t, b.Agent.Prompts()[0], "is hunter22 strong enough?")
	assert.Contains(t, b.Stored(), "is ***{inputs.db_password} strong enough?")
	assert.NotContains(t, b.Stored(), "hunter22")

	result, shown := d.send("/login")
	assert.Nil(t, result.Run)
	assert.Contains(t, shown, "set the variable PIN")
	d.send("/login hunter33")
	d.send("/hunter22")
	assert.NotContains(t, b.Stored(), "hunter")
}

func TestAnAmbiguousCommandIsSettledByANumber(t *testing.T) {
	b := awftest.New(t)
	writeDeploy(b)
	d := openEditor(t, b, b.Sessions(), "")
	_, shown := d.send("/deploy dri=/srv")
	assert.Contains(t, shown, "1. `/deploy dir=/srv`")
	_, shown = d.send("1")
	assert.Equal(t, "out /srv\ncompleted", shown)
}

func TestAWorkflowKeepsItsNameAndABrokenOneLinksToItsErrors(t *testing.T) {
	b := awftest.New(t)
	b.Workflow("help", "", "a: {type: step, command: echo mine, on_success: done}")
	b.Workflow("broken", "", "a: {type: step, command: 'true', on_success: dnoe}")
	d := openEditor(t, b, b.Sessions(), "")
	_, shown := d.send("/help")
	assert.Equal(t, "out mine\ncompleted", shown)
	_, shown = d.send("/awf:help")
	assert.Contains(t, shown, "- `/broken`")
	_, shown = d.send("/borken")
	assert.Contains(t, shown, "Did you mean `/broken`?")
	_, shown = d.send("/status")
	assert.Contains(t, shown, "of **help** has **completed**")
	_, shown = d.send("/status zz")
	assert.Contains(t, shown, `**No status:** there is no run "zz"`)
	_, shown = d.send("/broken")
	assert.Regexp(t, `\[broken.yaml:5:\d+]\(file://.*broken.yaml#L5\): .*did you mean "done"`, shown)
}

func TestModesStepAndDryRun(t *testing.T) {
	b := awftest.New(t)
	b.Workflow("two", "hooks: {workflow_start: [{command: touch hooked}]}",
		"a: {type: step, command: echo a, on_success: b}", "b: {type: step, command: echo b, on_success: done}")
	d := openEditor(t, b, b.Sessions(), "")
	require.NoError(t, d.HandleSetMode(d, d.id, run.DryRunMode))
	_, shown := d.send("/two")
	assert.Contains(t, shown, "```\necho b\n```")
	assert.NoFileExists(t, b.Dir+"/hooked")

	require.NoError(t, d.HandleSetMode(d, d.id, run.StepMode))
	d.choose = func(question *run.Question) string {
		return map[string]string{"a": "skip", "b": "run"}[question.State]
	}
	_, shown = d.send("/two")
	assert.Equal(t, "asked Run a?\nasked Run b?\nout b\ncompleted", shown)
}

func TestProseGoesToTheDefaultAgentWithTheLastRunAfterTheProjectsProgramIsAllowed(t *testing.T) {
	b := awftest.New(t)
	b.Write(".awf/config.yaml", "default_agent: mine\nagents: {mine: {command: [./agent, --fast]}}\n")
	b.Workflow("test", "", "unit: {type: step, command: echo 3 tests broke; exit 4, on_success: done}")
	d := openEditor(t, b, b.Sessions(), "")
	d.send("/test")
	d.choose = func(*run.Question) string { return "reject" }
	_, shown := d.send("why?")
	assert.Contains(t, shown, "says to run: ./agent --fast")
	assert.Empty(t, b.Agent.Prompts())

	d.choose = func(*run.Question) string { return "approve" }
	d.send("why {{now}}?")
	assert.Regexp(t, `(?s)unit failed \(exit code 4\).*3 tests broke.*\n\nwhy \{\{now}}\?$`, b.Agent.Prompts()[0])

	b.Restart()
	later := openEditor(t, b, b.Sessions(), d.id)
	later.take()
	_, shown = later.send("and then?")
	assert.Equal(t, "completed", shown)
	assert.Equal(t, "and then?", b.Agent.Prompts()[1])
	assert.Equal(t, "s1", b.Agent.Requests()[1].Session.ID)
}

func TestARunOutlivesItsEditorAndAnotherFollowsItWithoutGapOrRepeat(t *testing.T) {
	b := awftest.New(t)
	b.Workflow("long", "",
		"count: {type: for_each, items: '{{.inputs.list}}', body: [say], on_complete: ship}",
		"say: {type: step, command: 'echo {{.loop.Index}}'}",
		"ship: {type: step, approve: Ship?, command: echo shipped, on_success: done}")
	sessions := b.Sessions()
	sessions.Outlive = true
	d := openEditor(t, b, sessions, "")
	go d.send("/long --input list=" + strings.Repeat("x,", 199) + "x")
	d.await("out 3")
	for _, seen := range []string{"out 50", "asked Ship?"} {
		sessions.Disconnect(d)
		d = openEditor(t, b, sessions, d.id)
		d.Announce(d, d.id)
		d.await(seen)
	}
	sessions.Disconnect(d)
	d = openEditor(t, b, sessions, d.id)
	d.choose = func(*run.Question) string { return "approve" }
	d.Announce(d, d.id)
	result, turns, err := d.Follow(t.Context(), d, d.id)
	require.NoError(t, err)
	assert.Equal(t, run.Completed, result.Run.Status)
	assert.Equal(t, 1, turns)
	var want strings.Builder
	for i := range 200 {
		fmt.Fprintf(&want, "out %d\n", i)
	}
	_, shown, _ := strings.Cut(d.take(), "\n")
	assert.Equal(t, want.String()+"asked Ship?\nout shipped\ncompleted", shown)
}

func TestAThreadThatStoredItsTrustIsNotAskedAgain(t *testing.T) {
	b := awftest.New(t)
	b.Write(".awf/config.yaml", "default_agent: mine\nagents: {mine: {command: [./agent, --fast]}}\n")
	id := uuid.NewString()
	digest := sha256.Sum256([]byte("./agent --fast"))
	thread := b.Store.Threads().Writer(run.ThreadInfo{ID: id, Dir: b.Dir})
	require.NoError(t, thread.Append(run.ThreadEntry{Trusted: hex.EncodeToString(digest[:16])}))
	thread.Close()

	d := openEditor(t, b, b.Sessions(), id)
	d.take()
	_, shown := d.send("hello")
	assert.Equal(t, "completed", shown)
	assert.Equal(t, []string{"hello"}, b.Agent.Prompts())
}

func TestAMessageForALostChatStartsANewOne(t *testing.T) {
	b := awftest.New(t)
	b.Write(".awf/config.yaml", "default_agent: mine\n")
	agents := &forgetfulAgents{Agents: b.Agents}
	b.Agents = agents
	d := openEditor(t, b, b.Sessions(), "")
	d.send("one")
	agents.lost = true
	d.send("two")
	agents.lost = false
	d.send("three")
	assert.Equal(t, []string{"one", "two", "three"}, b.Agent.Prompts())
	assert.Equal(t, "s2", b.Agent.Requests()[2].Session.ID)
	assert.Contains(t, b.Stored(), "This message starts a new conversation")
}

func TestALaterRunOfAThreadMasksAnEarlierCommandsSecret(t *testing.T) {
	b := awftest.New(t)
	b.Workflow("login", "inputs: [{name: phrase, secret: true}]", `go: {type: step, command: 'echo $phrase > saved', on_success: done}`)
	b.Workflow("show", "", "go: {type: step, command: cat saved, on_success: done}")
	d := openEditor(t, b, b.Sessions(), "")
	d.send("/login phrase=first-4711x")
	_, shown := d.send("/show")
	assert.Contains(t, shown, "***{inputs.phrase}")
	assert.NotContains(t, b.Stored(), "4711x")
}

// forgetfulAgents has lost every earlier session while lost is set.
type forgetfulAgents struct {
	ports.Agents
	lost bool
}

func (a *forgetfulAgents) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	if a.lost && request.Session != nil {
		return run.AgentReply{SessionLost: true}, domain.Errorf(domain.ProtocolFault, "the conversation is lost")
	}
	return a.Agents.Prompt(ctx, request, listener)
}
