package shell

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// surroundings is what a statement inherits from the code that runs it.
type surroundings struct {
	// stdin and stdout name stores, and arguments is the prefix of the stores of $1, $2 and so on.
	stdin, stdout, arguments string
	// document is the text on standard input, if the script spells it out.
	document *flow
	when     *period
	// unordered is set where statements may run in any order, as in a loop. They then share one period.
	unordered bool
	// depth counts the functions and shells that are being followed.
	depth int
}

func (b *binding) tick() int {
	b.clock++
	return b.clock
}

func (b *binding) newStream() string { return "<" + strconv.Itoa(b.tick()) }

// deferred returns a walker for code that may run at any later time.
func (w walker) deferred() walker {
	w.when, w.unordered = &period{w.when.first, forever}, true
	return w
}

func (w walker) statement(stmt *syntax.Stmt) {
	if w.level == 0 {
		w.offset = int(stmt.Pos().Offset())
	}
	for _, c := range stmt.Comments {
		w.walk(&c)
	}
	if !w.unordered {
		w.when = &period{first: w.tick()}
		defer func(when *period) { when.last = w.tick() }(w.when)
	}
	if stmt.Background || stmt.Coprocess {
		w = w.deferred()
	}
	inner := w.redirected(stmt)
	switch command := stmt.Cmd.(type) {
	case nil: // $(<file) prints the file.
		w.store(w.stdout, reference(inner.stdin))
	case *syntax.CallExpr:
		inner.call(command)
	case *syntax.BinaryCmd:
		inner.binary(command)
	case *syntax.ForClause, *syntax.WhileClause:
		inner.unordered = true
		inner.walk(command)
	case *syntax.CoprocClause:
		inner = inner.deferred()
		inner.store(scriptInput, reference(handled))
		inner.walk(command)
	default:
		inner.walk(command)
	}
}

// binary connects the two sides of a pipe. Those of && and || just follow one another.
func (w walker) binary(command *syntax.BinaryCmd) {
	left, right := w, w
	if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
		pipe := w.newStream()
		left.stdout, left.unordered = pipe, true
		right.stdin, right.unordered, right.document = pipe, true, nil
		w.store(pipe, reference(scriptInput))
		call, ok := command.X.Cmd.(*syntax.CallExpr)
		if ok && len(call.Args) == 1 && call.Args[0].Lit() == "cat" && len(command.X.Redirs) == 1 {
			right.document = w.documentOf(command.X.Redirs[0])
		}
	}
	left.statement(command.X)
	right.statement(command.Y)
}

// redirected returns a walker with the streams that a statement's redirections give it.
// Descriptors are not told apart: all input counts as standard input, and all output as standard output.
func (w walker) redirected(stmt *syntax.Stmt) walker {
	if len(stmt.Redirs) == 0 {
		return w
	}
	inner, name := w, ""
	inner.stdin, inner.stdout = w.newStream(), w.newStream()
	w.store(inner.stdin, reference(w.stdin))
	w.store(w.stdout, reference(inner.stdout))
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		name = call.Args[0].Lit()
	}
	if name == "exec" { // Its redirections hold for the rest of the script.
		w = w.deferred()
		w.store(scriptInput, reference(inner.stdin))
		w.store(inner.stdout, reference(handled))
	}
	for _, r := range stmt.Redirs {
		if r.Hdoc != nil {
			w.hereDocument(r)
		} else {
			w.walk(r.Word)
		}
		if w.text(r.Word) != "/dev/null" {
			w.redirect(r, &inner)
			if r.N != nil && (name == "" || name == "eval" || w.functions[name] != nil) {
				w.store(inner.stdout, reference(handled)) // The substitutions inside write there too.
			}
		}
	}
	return inner
}

func (w walker) redirect(r *syntax.Redirect, inner *walker) {
	target, operator := w.text(r.Word), r.Op.String()
	if strings.HasPrefix(operator, "<") && r.N == nil {
		inner.document = w.documentOf(r)
	}
	switch {
	case r.Op == syntax.DplOut && (isComputed(target) || strings.Contains(target, maskStart)):
		w.restrict(target, inert("the target of >&, which bash expands twice"), dataSink)
		w.writeFile(r.Word, reference(inner.stdout))
	case strings.Contains(operator, "<<"):
		text := w.hereText(r)
		w.store(inner.stdin, text)
		w.store(handled, text)
	case r.Op == syntax.DplIn, r.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "":
	default:
		if strings.Contains(operator, "<") {
			w.store(inner.stdin, w.fileText(r.Word))
		}
		if strings.Contains(operator, ">") {
			w.writeFile(r.Word, reference(inner.stdout))
		}
	}
}

// fileStores returns the stores of the file that a word names. Files are told apart by their base names.
func (w walker) fileStores(word *syntax.Word) []string {
	stores := []string{"<file " + path.Base(w.spell(word)[0])}
	for _, f := range w.copies(w.text(word)) {
		stores = append(stores, "<file "+path.Base(f.text))
	}
	return stores
}

// isNamed reports whether a word is known to name one ordinary file.
func (w walker) isNamed(word *syntax.Word) bool {
	name := w.spell(word)[0]
	return !strings.ContainsAny(path.Base(name), referenceStart+"*?[") && !strings.HasPrefix(name, "/proc/")
}

func (w walker) writeFile(word *syntax.Word, text string) {
	for _, store := range w.fileStores(word) {
		w.store(store, text)
	}
	w.store(allFiles, text+carriedText(w.text(word)))
	if !w.isNamed(word) {
		w.store(anyFile, text)
	}
}

// writtenText returns what the script itself writes into the file that a word names.
func (w walker) writtenText(word *syntax.Word) (text string) {
	if _, ok := word.Parts[0].(*syntax.ProcSubst); ok {
		return w.text(word)
	}
	if name := w.text(word); name == "/dev/stdin" || strings.Contains(name, "/fd/") {
		return reference(w.stdin)
	}
	for _, store := range w.fileStores(word) {
		text += reference(store)
	}
	return text
}

// fileText returns all that may be in the file that a word names.
func (w walker) fileText(word *syntax.Word) string {
	if _, ok := word.Parts[0].(*syntax.ProcSubst); ok {
		return w.text(word)
	}
	if strings.HasSuffix(w.text(word), "/environ") {
		return reference(environment) + reference(handled)
	}
	if w.isNamed(word) {
		return w.writtenText(word) + reference(anyFile)
	}
	return reference(allFiles)
}

// substitution walks $(…), <(…) and their like, and keeps what they print.
func (w walker) substitution(node syntax.Node) {
	w.stdout = resultOf(node)
	switch node := node.(type) {
	case *syntax.CmdSubst:
		if node.Backquotes {
			w.backquotes++
		}
		if len(node.Stmts) == 1 {
			call, ok := node.Stmts[0].Cmd.(*syntax.CallExpr)
			w.quoted[w.stdout] = ok && len(call.Args) > 2 && strings.TrimSpace(w.text(call.Args[:2]...)) == "printf %q"
		}
	case *syntax.ProcSubst:
		if node.Op == syntax.CmdOut {
			w = w.deferred()
			w.stdin, w.document = handled, nil
		}
	}
	w.walk(node)
}
