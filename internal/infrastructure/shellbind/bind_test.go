package shellbind

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"
)

// FuzzBind checks that no text makes the binder put a value where a shell would run it, or leave a mask behind.
func FuzzBind(f *testing.F) {
	for _, seed := range []string{
		`echo @ "@" '@' $'@' \@ $@ # @`, "cat <<'E' <<-F\n$a @\nE\n\t@\n\tF", "echo `echo \\`@\\`` ${a:-@} \"${a#@}\"",
		`eval "sh -c 'echo @'"`, `sudo sh -c "echo '@'"`, "ssh h <<E\necho @\nE", `a=(@); for x in @; do case @ in @) ;; esac; done`,
		`[[ @ =~ @ ]]; echo $((1)) >@`, `c="ls @"; trap "$c" EXIT; python -c x @ | awk -v a=@ 1`, `export a=@ @; declare -A m`,
	} {
		f.Add(seed, "it's \"", uint8(0))
	}
	f.Fuzz(func(t *testing.T, source, value string, kind uint8) {
		const canary = "canary"
		if strings.Contains(source, canary) || len(source) > 400 {
			return
		}
		value += "$(" + canary + ")"
		var pieces []Piece
		for code := range strings.SplitSeq(source, "@") {
			pieces = append(pieces, Piece{Text: code}, Piece{Text: value, Kind: Data + Kind(kind%3)})
		}
		script, refusal := new(Binder).Bind(pieces[:len(pieces)-1], "", nil)
		if refusal != nil {
			return
		}
		require.NotContains(t, script.Code, maskStart)
		if !strings.Contains(script.Code, canary) {
			return
		}
		file, err := parse(script.Code)
		require.NoError(t, err)
		for node := range syntax.Preorder(file) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				require.NotEqual(t, canary, call.Args[0].Lit())
			}
		}
	})
}
