package terminal

import (
	"strings"
	"testing"

	"github.com/clipperhouse/displaywidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

func TestARowFitsEveryWidth(t *testing.T) {
	line := row{depth: 2, mark: "✓", text: "日本語のテスト 👩‍💻 é", note: "1.5s  ████░░ 3/4 世界"}
	for width := 1; width < 60; width++ {
		assert.LessOrEqual(t, displaywidth.String(strings.TrimSuffix(line.render(width, false), "\n")), width)
	}
	assert.Equal(t, "    ✓ 日本…\n", line.render(11, false))
}

func TestAShortWindowKeepsTheRunningSteps(t *testing.T) {
	rows := func() []row {
		return []row{{text: "fan"}, {text: "done", minor: true}, {text: "a"}, {text: "tail", minor: true}, {text: "b"}}
	}
	texts := func(height int) (kept []string) {
		for _, line := range fit(rows(), height) {
			kept = append(kept, line.text)
		}
		return kept
	}
	assert.Equal(t, []string{"fan", "a", "tail", "b"}, texts(4))
	assert.Equal(t, []string{"fan", "2 more running"}, texts(2))
}

func TestLinesAreTheSameUnderEverySplit(t *testing.T) {
	const output = "caf\u00e9 \x1b[1mbold\x1b[m\r\n\nlast"
	for cut := range len(output) {
		var got strings.Builder
		lines := Lines{To: &got, Prefix: "> "}
		_, _ = lines.Write([]byte(output[:cut]))
		_, _ = lines.Write([]byte(output[cut:]))
		require.NoError(t, lines.Close())
		assert.Equal(t, "> café bold\n> \n> last\n", got.String())
	}
}

func TestALongLineIsNeitherHeldNorDamaged(t *testing.T) {
	var got strings.Builder
	lines, output := Lines{To: &got}, []byte(strings.Repeat("世", 100_000))
	for at := 0; at < len(output); at += 1000 {
		_, _ = lines.Write(output[at : at+1000])
		require.LessOrEqual(t, len(lines.held), maxHeldLine)
	}
	require.NoError(t, lines.Close())
	assert.Equal(t, string(output)+"\n", got.String())
}

func TestTheCaretStandsUnderWideCharacters(t *testing.T) {
	problem := domain.Diagnostic{Position: domain.Position{Line: 2, Column: 5}, SourceLine: "世界: x"}
	assert.Equal(t, "    2 | 世界: x\n      |       ^\n", Excerpt(problem))
}
