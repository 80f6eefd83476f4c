package ports

import (
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Replies words what awf says in an editor outside any run. A session chooses the reply, and then masks, stores and shows its text.
type Replies interface {
	// NotRun says why a prompt started nothing.
	NotRun(reason error) string
	// ThreadNotSaved says why the session's thread cannot be written.
	ThreadNotSaved(reason error) string

	// Menu lists the commands.
	Menu(menu []MenuEntry) string
	// Command describes one command and its inputs.
	Command(entry MenuEntry) string
	// UnknownCommand says that the menu has no such name. It offers the suggestion or, if that is "", the menu.
	UnknownCommand(name, suggestion string, menu []MenuEntry) string
	// Ambiguous asks the user to pick a reading of a command by its number, from 1. A reading maps inputs to masked values.
	Ambiguous(command string, readings []map[string]string) string
	// DryRun shows what a workflow would do.
	DryRun(ref string, preview *run.Preview) string

	// History lists a project's latest runs.
	History(runs []run.Summary) string
	// Status says where a run stands.
	Status(summary run.Summary) string
	// Story is Status with what each state took and spent, and what went wrong.
	Story(story *run.Story, text run.StoryText) string
	// NoStatus says why no run's status can be shown.
	NoStatus(reason error) string
	// Diff shows what agents changed. patch is empty if only the files were asked for.
	Diff(files []run.FileChange, patch string, warnings []string) string
	// Undone says what an undo changed. arguments are those of the undo that takes it back.
	Undone(step string, files []run.FileChange, arguments string) string
	// MissingRun stands in a replayed thread for a run that cannot be read.
	MissingRun(id string, reason error) string

	// NoDefaultAgent answers a message that is no command and that no agent can take.
	NoDefaultAgent(menu []MenuEntry) string
	// AgentChanged says that the config names another default agent than the one of the conversation so far.
	AgentChanged() string
	// AgentNotStarted says that the editor did not answer whether the default agent may start.
	AgentNotStarted() string
	// ConversationLost says that the next message starts a new conversation with the default agent.
	ConversationLost() string
}

// MenuEntry is a command of an editor's menu.
type MenuEntry struct {
	Command run.SlashCommand
	// Builtin is set for a command of awf's own, which has no Workflow.
	Builtin  bool
	Workflow workflow.Listing
}
