package boundary

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variables holds the values that a script has given to each of its variables so far.
type variables map[string][]string

// simpleCommands returns the words of a script's simple commands, in their order.
// A command that uses a variable is listed once for each of its values.
func simpleCommands(file *syntax.File) [][]string {
	var commands [][]string
	known := variables{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				known.assign(node.Name.Value, node.Value)
			}
		case *syntax.WordIter:
			known.assign(node.Name.Value, node.Items...)
		case *syntax.Stmt:
			commands = append(commands, known.expansions(wordsOf(node))...)
			for _, name := range known.filesFedToShell(node) {
				commands = append(commands, []string{"source", name})
			}
		}
	}
	return commands
}

func (v variables) assign(name string, values ...*syntax.Word) {
	v[name] = append(v[name], slices.Concat(v.expansions(values)...)...)
	// A variable that is built from itself would double its values with each assignment.
	v[name] = v[name][max(0, len(v[name])-maxValues):]
}

// maxValues is how many of a variable's latest values are followed.
const maxValues = 64

// filesFedToShell returns the file of `cat FILE | sh` or `eval "$(cat FILE)"`.
func (v variables) filesFedToShell(statement *syntax.Stmt) []string {
	var source syntax.Node = statement
	if pipe, isPair := statement.Cmd.(*syntax.BinaryCmd); isPair && pipe.Op == syntax.Pipe {
		reader := withoutWrappers(v.expansions(wordsOf(pipe.Y))[0])
		if len(reader) == 0 || !slices.Contains(shells, filepath.Base(reader[0])) {
			return nil
		}
		if script, _ := firstOperand(reader[1:]); script != "" {
			return nil // The pipe holds that script's data.
		}
		source = pipe.X
	} else if words := wordsOf(statement); len(words) == 0 || words[0].Lit() != "eval" {
		return nil
	}
	var files []string
	for node := range syntax.Preorder(source) {
		inner, isStatement := node.(*syntax.Stmt)
		if !isStatement {
			continue
		}
		if words := wordsOf(inner); len(words) > 1 && words[0].Lit() == "cat" {
			files = append(files, slices.Concat(v.expansions(words[1:])...)...)
		}
	}
	return files
}

// wordsOf returns the words of a simple command, and then the file that it reads as its input.
func wordsOf(statement *syntax.Stmt) []*syntax.Word {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return nil
	}
	words := slices.Clone(call.Args)
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.RdrIn {
			words = append(words, redirect.Word)
		}
	}
	return words
}

// expansions returns the words with the first value of each variable, then with the second, and so on. There is at least one.
func (v variables) expansions(words []*syntax.Word) [][]string {
	var expansions [][]string
	for choice, choices := 0, 1; choice < choices; choice++ {
		valueOf := func(name string) string {
			values := v[name]
			if len(values) == 0 {
				return "*"
			}
			choices = max(choices, len(values))
			return values[min(choice, len(values)-1)]
		}
		var expanded []string
		for _, word := range words {
			expanded = append(expanded, expand(word.Parts, valueOf))
		}
		expansions = append(expansions, expanded)
	}
	return expansions
}

// maxWordLength is the length of the longest path.
const maxWordLength = 4096

// expand returns a word without its quotes, with a star for each part that only the shell can know.
func expand(parts []syntax.WordPart, valueOf func(name string) string) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(expand(part.Parts, valueOf))
		case *syntax.ParamExp:
			value := "*"
			if part.Param != nil && part.Exp == nil && part.Repl == nil && part.Slice == nil {
				value = valueOf(part.Param.Value)
			}
			if len(value) > maxWordLength {
				value = "*"
			}
			text.WriteString(value)
		default:
			text.WriteString("*")
		}
	}
	return text.String()
}
