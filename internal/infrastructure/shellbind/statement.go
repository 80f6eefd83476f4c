package shellbind

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// deferred returns a walker for code that may run at any later time, such as a function or a trap.
func (w walker) deferred() walker {
	w.fixedHorizon, w.document = endOfScript(), nil
	return w
}

func (w walker) statement(stmt *syntax.Stmt) {
	if w.level == 0 {
		w.offset = int(stmt.Pos().Offset())
	}
	for _, c := range stmt.Comments {
		w.walk(&c)
	}
	if stmt.Background || stmt.Coprocess {
		w.fixedHorizon = endOfScript()
	}
	w.document = w.redirections(stmt)
	switch command := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(command)
	case *syntax.BinaryCmd:
		w.binary(command)
	case *syntax.FuncDecl:
		w.deferred().walk(command.Body)
	case *syntax.ForClause, *syntax.WhileClause, *syntax.CoprocClause:
		w.deferred().walk(command)
	default:
		w.document = nil
		w.walk(command)
	}
}

// binary walks &&, || and pipes. A pipe's left side still runs while the right does, so its horizon is the pipe's end.
func (w walker) binary(command *syntax.BinaryCmd) {
	if command.Op != syntax.Pipe && command.Op != syntax.PipeAll {
		w.statement(command.X)
		w.statement(command.Y)
		return
	}
	right := w
	right.document = nil
	if w.fixedHorizon == nil {
		w.fixedHorizon = new(int)
		defer func() { *w.fixedHorizon = len(w.handovers) }()
	}
	if call, ok := command.X.Cmd.(*syntax.CallExpr); ok && len(call.Assigns) == 0 && w.text(call.Args...) == "cat" {
		right.document = w.redirections(command.X)
	} else {
		w.statement(command.X)
	}
	right.statement(command.Y)
}

// redirections walks those of a statement. It returns the text on standard input, if the script spells it out.
func (w walker) redirections(stmt *syntax.Stmt) *inputDocument {
	for _, r := range stmt.Redirs {
		if r.Hdoc != nil {
			w.hereDocument(r)
		} else {
			w.walk(r.Word)
		}
		var input *inputDocument
		if strings.HasPrefix(r.Op.String(), "<<") {
			input = &inputDocument{w.handOver(w.hereText(r)), w.level}
		} else {
			w.handOverWords(r.Word)
			w.mentionedFiles[w.fileName(r.Word)] = true
		}
		if r.N == nil && strings.HasPrefix(r.Op.String(), "<") {
			w.document = input
		}
		if r.Op == syntax.DplOut {
			w.restrict(w.text(r.Word), noSubstitution("the target of >&, which bash expands twice"), dataSink)
		}
	}
	return w.document
}

// fileName returns the base name of the file that a word may name, as in a/f, of=f or a variable that holds it.
func (w walker) fileName(word *syntax.Word) string {
	name := w.withValues(word)[0]
	if variable, isCopy := soleReference(name); isCopy && w.latest(variable) != nil {
		name = w.latest(variable).text
	}
	return path.Base(name[strings.LastIndex(name, "=")+1:])
}

// handOverWords hands words over, with all variables if they seem to read the environment.
func (w walker) handOverWords(words ...*syntax.Word) *handover {
	text := w.text(words...)
	if mentionsEnvironment(literalText(text)) {
		text += reference(allVariables)
	}
	return w.handOver(text)
}

// mentionsEnvironment recognises a file or code in another language that reads environment variables.
func mentionsEnvironment(text string) bool {
	for _, sign := range []string{"environ", "ENVIRON", "getenv", "process.env", "$ENV", "ENV["} {
		if strings.Contains(text, sign) && !strings.Contains(text, sign+"ment") {
			return true
		}
	}
	return false
}

// substitution walks $(…), <(…) and their like.
func (w walker) substitution(node syntax.Node) {
	if command, ok := node.(*syntax.CmdSubst); ok && command.Backquotes {
		w.backquotes++
	}
	if process, ok := node.(*syntax.ProcSubst); ok && process.Op == syntax.CmdOut {
		w = w.deferred()
	}
	w.walk(node)
}
