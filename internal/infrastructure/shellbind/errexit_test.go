package shellbind_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/infrastructure/shellbind"
)

func TestANegatedCommandStopsTheScript(t *testing.T) {
	for code, want := range map[string]string{
		"! true":                                    "",
		"! false":                                   "end\n",
		"! true; echo next":                         "",
		"! true >/dev/null # why":                   "",
		"true && ! true":                            "",
		"false && ! true":                           "end\n",
		"! true || echo handled":                    "handled\nend\n",
		"! yes | grep -q y":                         "",
		"! echo x | grep -q y":                      "end\n",
		"(! echo x | grep -q x)":                    "",
		"(! echo x | grep -q y)":                    "end\n",
		"x=$(! echo x | grep -q y)":                 "end\n",
		"! grep -q x <<EOF\nx\nEOF":                 "",
		"! grep -q y <<EOF\nx\nEOF":                 "end\n",
		"! cat <<EOF | grep -q x\nx\nEOF":           "",
		"! cat <<EOF | grep -q y\nx\nEOF":           "end\n",
		"for x in a b; do ! true; echo $x; done":    "",
		"f() { ! true; echo next; }; f":             "",
		"case a in a) ! true;; esac":                "",
		"if ! true; then echo a; else echo b; fi":   "b\nend\n",
		"if false; then :; elif ! true; then :; fi": "end\n",
		"while ! true; do :; done":                  "end\n",
		"! x=$(echo kept; false); echo $x":          "kept\nend\n",
		"set +e; ! true; echo $?":                   "1\nend\n",
		"echo '! true'; [ ! -d / ] || echo dir":     "! true\ndir\nend\n",
	} {
		for _, shell := range []string{"bash", "sh"} {
			output, err := exec.CommandContext(t.Context(), shell, "-c", shellbind.StopAtFailure(code+"\necho end")).CombinedOutput()
			assert.Equal(t, want, string(output), "%s: %s", shell, code)
			assert.Equal(t, want == "", err != nil, "%s: %s", shell, code)
		}
	}
}
