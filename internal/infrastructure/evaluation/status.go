package evaluation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"awf/internal/domain"
)

// stateStatuses are the values that a state's Status can have.
var stateStatuses = []string{string(domain.Completed), string(domain.Failed), string(domain.Skipped)}

var errNoSuchStatus = errors.New("a state's Status is completed, failed or skipped")

// statusText is a state's Status in a rehearsal.
type statusText struct{}

func isStatusName(field string) bool { return field == "Status" || field == "status" }

// checkStatus fails on text that a Status is compared with and can never equal. Empty text tests for no status at all.
func checkStatus(text string) error {
	if text == "" || slices.Contains(stateStatuses, text) {
		return nil
	}
	return fmt.Errorf("%w, and never %q", errNoSuchStatus, text)
}

// checkStatusArguments checks the arguments of eq or ne in a rehearsal.
func checkStatusArguments(args []Value) error {
	if !slices.ContainsFunc(args, func(arg Value) bool { return arg == statusText{} }) {
		return nil
	}
	for _, arg := range args {
		if text, ok := arg.(string); ok && checkStatus(text) != nil {
			return checkStatus(text)
		}
	}
	return nil
}

// mayCompareStatus is a quick test that spares most workflows a rehearsal of all their templates at each start.
func mayCompareStatus(source domain.Source) bool {
	mentions := func(text string) bool {
		return (strings.Contains(text, ".Status") || strings.Contains(text, ".status")) &&
			(strings.Contains(text, "eq ") || strings.Contains(text, "ne "))
	}
	for _, file := range source.Templates {
		if mentions(file.Text) {
			return true
		}
	}
	return mentions(source.Text)
}

// statusTest is a comparison with text that no Status can equal.
type statusTest struct {
	fault fault
	// value is the index of the interpolated value that is compared, which may be no Status. It is "" for a state's field.
	value string
}

// findStatusTests returns the comparisons of a Status, or of an interpolated value, with text that is no status.
func findStatusTests(source string, root ast.Node) (tests []statusTest) {
	ast.Find(root, func(node ast.Node) bool {
		if test, ok := node.(*ast.BinaryNode); ok && slices.Contains([]string{"==", "!=", "in"}, test.Operator) {
			tests = slices.Concat(tests, statusTestsOf(source, test.Left, test.Right), statusTestsOf(source, test.Right, test.Left))
		}
		return false
	})
	return tests
}

func statusTestsOf(source string, subject, other ast.Node) (tests []statusTest) {
	field, ok := unquoted(subject).(*ast.MemberNode)
	if !ok {
		return nil
	}
	value := ""
	if index, ok := field.Property.(*ast.IntegerNode); ok && isMemberOf(field, "$values") {
		value = strconv.Itoa(index.Value)
	} else if stateOfField(field) == nil || !isStatusField(field) {
		return nil
	}
	candidates := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok {
		candidates = list.Nodes
	}
	for _, candidate := range candidates {
		if literal, ok := candidate.(*ast.StringNode); ok && checkStatus(literal.Value) != nil {
			tests = append(tests, statusTest{fault{checkStatus(literal.Value), byteOffset(source, literal.Location().From)}, value})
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
