package workflow

import (
	"cmp"

	"awf/internal/domain"
)

// Templates lists the texts of an action that are evaluated at run time, by how each is read. Any of them may be unset.
type Templates struct {
	// Command is shell text, and ScriptFile names a file of it.
	Command, ScriptFile domain.Text
	// Prompt is what an agent is asked, and PromptFile names a file that holds it.
	Prompt, PromptFile domain.Text
	// Check is the shell text that judges an agent's work.
	Check domain.Text
	// Texts are the other plain templates.
	Texts []domain.Text
	// Values is a structure in which each Text is a template.
	Values domain.Value
	// Conditions are expressions.
	Conditions []domain.Text
}

// File returns the name of the script or prompt file, which is itself a template.
func (t Templates) File() domain.Text { return cmp.Or(t.ScriptFile, t.PromptFile) }

// Templates returns those of the state's action, and none if it has no action.
func (s *State) Templates() Templates {
	if s.Action == nil {
		return Templates{}
	}
	return s.Action.templates()
}

func (s *Step) templates() Templates {
	return Templates{Command: s.Command, ScriptFile: s.ScriptFile, Texts: []domain.Text{s.Dir}}
}

func (a *Agent) templates() Templates {
	return Templates{
		Prompt: a.Prompt, PromptFile: a.PromptFile, Check: a.Check,
		Texts: append(a.Providers(), a.SystemPrompt, a.Role, a.Dir, a.Review), Values: a.Options,
	}
}

func (o *Operation) templates() Templates { return Templates{Values: o.Inputs} }

func (c *Call) templates() Templates { return Templates{Values: c.Inputs} }

func (*Parallel) templates() Templates { return Templates{} }

func (l *Loop) templates() Templates {
	return Templates{Values: l.Items, Texts: []domain.Text{l.MaxIterations, l.MaxConcurrent}, Conditions: []domain.Text{l.While, l.BreakWhen}}
}

func (t *Terminal) templates() Templates { return Templates{Texts: []domain.Text{t.Message}} }
