package evaluation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// wordField is a field of a state that holds one of a few words. In a rehearsal, it stands for that field's value.
type wordField string

const (
	statusField    wordField = "Status"
	errorKindField wordField = "ErrorKind"
)

// impossibleWord is the error for a comparison of a wordField with text that it can never equal.
type impossibleWord struct{ error }

func isImpossibleWord(err error) bool {
	_, ok := errors.AsType[impossibleWord](err)
	return ok
}

func isStatusName(field string) bool { return wordFieldNamed(field) == statusField }

// wordFieldNamed returns the wordField that a name means, or "".
func wordFieldNamed(name string) wordField {
	switch name {
	case "Status", "status":
		return statusField
	case "ErrorKind", "error_kind", "errorkind":
		return errorKindField
	}
	return ""
}

// check fails on text that the field can never equal. Empty text tests for no value at all.
func (f wordField) check(text string) error {
	words := []string{string(run.Completed), string(run.Failed), string(run.Skipped)}
	if f == errorKindField {
		words = run.FailureWords()
	}
	if text == "" || slices.Contains(words, text) {
		return nil
	}
	last := len(words) - 1
	return impossibleWord{fmt.Errorf("a state's %s is %s or %s, and never %q", f, strings.Join(words[:last], ", "), words[last], text)}
}

// checkWordArguments checks the arguments of eq or ne in a rehearsal.
func checkWordArguments(args []Value) error {
	for _, arg := range args {
		field, isField := arg.(wordField)
		if !isField {
			continue
		}
		for _, other := range args {
			if text, ok := other.(string); ok && field.check(text) != nil {
				return field.check(text)
			}
		}
	}
	return nil
}

// mayCompareWords is a quick test that spares most workflows a rehearsal of all their templates at each start.
func mayCompareWords(source workflow.Source) bool {
	mentions := func(text string) bool {
		has := func(part string) bool { return strings.Contains(text, part) }
		return (has("eq ") || has("ne ")) && slices.ContainsFunc([]string{".Status", ".status", ".ErrorKind", ".error_kind", ".errorkind"}, has)
	}
	for _, file := range source.Templates {
		if mentions(file.Text) {
			return true
		}
	}
	return mentions(source.Text)
}

// wordTest is a comparison of a wordField, or of an interpolated value that may be one, with literal text.
type wordTest struct {
	text   string
	offset int
	// field is "" if an interpolated value is compared. value is then its index.
	field wordField
	value string
}

// findWordTests returns the wordTests of a condition.
func findWordTests(source string, root ast.Node) (tests []wordTest) {
	ast.Find(root, func(node ast.Node) bool {
		if test, ok := node.(*ast.BinaryNode); ok && slices.Contains([]string{"==", "!=", "in"}, test.Operator) {
			tests = slices.Concat(tests, wordTestsOf(source, test.Left, test.Right), wordTestsOf(source, test.Right, test.Left))
		}
		return false
	})
	return tests
}

func wordTestsOf(source string, subject, other ast.Node) (tests []wordTest) {
	field, ok := unquoted(subject).(*ast.MemberNode)
	if !ok {
		return nil
	}
	var test wordTest
	if name, ok := field.Property.(*ast.StringNode); ok && stateOfField(field) != nil {
		test.field = wordFieldNamed(name.Value)
	} else if index, ok := field.Property.(*ast.IntegerNode); ok && isMemberOf(field, "$values") {
		test.value = strconv.Itoa(index.Value)
	}
	if test.field == "" && test.value == "" {
		return nil
	}
	candidates := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok {
		candidates = list.Nodes
	}
	for _, candidate := range candidates {
		if literal, ok := candidate.(*ast.StringNode); ok {
			test.text, test.offset = literal.Value, byteOffset(source, literal.Location().From)
			tests = append(tests, test)
		}
	}
	return tests
}

// unquoted returns the value itself for a placeholder that stood alone in quotes, which parameterize joins to empty texts.
func unquoted(node ast.Node) ast.Node {
	isEmpty := func(node ast.Node) bool {
		text, ok := node.(*ast.StringNode)
		return ok && text.Value == ""
	}
	switch node := node.(type) {
	case *ast.ChainNode:
		return node.Node
	case *ast.BinaryNode:
		if node.Operator == "+" && isEmpty(node.Right) {
			return unquoted(node.Left)
		}
		if node.Operator == "+" && isEmpty(node.Left) {
			return unquoted(node.Right)
		}
	}
	return node
}
