package secret

import (
	"flag"
	"io"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestADeclaredSecretMayBeShort(t *testing.T) {
	assert.Equal(t, "pin ***{inputs.pin}", Set{}.WithInputs([]workflow.Input{{Name: "pin", Secret: true}}, domain.Values{"pin": 42}).Mask("pin 42"))
}

var markers = regexp.MustCompile(`\*\*\*\{K[^}]*\}`)

func TestASecretAppearsUnderNoSplitOfAStreamAndComesBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab"é]{2,6}`), 1, 3).Draw(t, "secrets")
		var secrets Set
		for _, value := range values {
			secrets = secrets.With("K", value)
		}
		pieces := append([]string{"a", "b", `"`, "é", "*", "***{", "***{K}", "}", "\xff", "\x1b[01;31m", "\x1b[K", "\x1b", "\x1b[3"}, values...)
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")

		masker, masked := secrets.Masker(), ""
		for rest := []byte(text); len(rest) > 0; {
			n := rapid.IntRange(1, min(len(rest), 7)).Draw(t, "read")
			masked, rest = masked+string(masker.Next(rest[:n:n])), rest[n:]
		}
		masked += string(masker.Flush())

		for _, value := range values {
			require.NotContains(t, markers.ReplaceAllString(masked, "*"), value)
		}
		require.Equal(t, secrets.Mask(text), masked)
		require.Equal(t, text, secrets.Reveal(masked, func(name string) { t.Fatalf("%q is missing", name) }))
		unescaped, err := io.ReadAll(Unescaped(strings.NewReader(Set{}.Mask(text))))
		require.NoError(t, err)
		require.Equal(t, text, string(unescaped))
	})
}

func TestASecretIsMaskedInsideJSONAndCutText(t *testing.T) {
	secrets := Set{}.With("KEY", "a\"b<c\nd").With("WORD", "completed")
	assert.JSONEq(t, `{"k":"***{KEY:json}"}`, secrets.Mask(domain.Format(domain.Values{"k": "a\"b<c\nd"})))
	assert.Equal(t, "xx***…", secrets.Cut("xxcompleted", func(text string) string { return display.Head(text, 5) }))
	assert.JSONEq(t, `{"status": "completed", "n": 12345678901234567890, "t": ["is ***{WORD}", "***{KEY}"]}`,
		string(Rewriter(secrets.Mask).JSON([]byte(`{"status": "completed", "n": 12345678901234567890, "t": ["is completed", "\u0061\"b<c\nd"]}`))))
}

func TestASecretIsMaskedWhenEscapedCutOrTakenLineByLine(t *testing.T) {
	for _, value := range []string{
		strings.Repeat("Zq7", 40),
		"Zq7\"a\\b'%d*_`é Zq7&<\x01Zq7",
		"-----BEGIN KEY-----\r\n" + strings.Repeat("Zq7", 15) + "\r\n" + strings.Repeat("Zq7+", 15) + "\r\n-----END KEY-----\r\n",
	} {
		secrets := Set{}.With("K", value)
		for _, text := range []string{
			strconv.Quote(value), url.QueryEscape(value), (&url.URL{Path: "/" + value}).String(),
			domain.Format(domain.Values{"body": domain.Format(domain.Values{"k": value})}), strings.ReplaceAll(value, "\n", "\n+ "),
			strconv.Quote(display.Head(value, 80)), strconv.Quote(display.OneLine("not "+value, 60)), display.Head(value, 7) + " and " + display.Head(value, 40),
		} {
			masked := secrets.Mask(text)
			assert.NotContains(t, masked, "Zq7")
			assert.Equal(t, text, secrets.Reveal(masked, nil))
		}
		assert.Equal(t, "-----BEGIN KEY-----\nZq7…", secrets.Mask("-----BEGIN KEY-----\n")+secrets.Mask("Zq7…"))
	}
	assert.Equal(t, "***{K:json-ascii}", Set{}.With("K", "café-😀").Mask(`caf\u00e9-\ud83d\ude00`))
}

func TestANumberThatIsASecretIsMaskedAndComesBackANumber(t *testing.T) {
	secrets := Set{}.With("pin", "20")
	event := run.Event{Result: &run.Result{Response: domain.Values{"pin": 20, "code": 200, "text": "20"}, JSON: `{"pin": 20, "é": "<20>"}`}}
	masked := secrets.MaskEvent(event)
	assert.Equal(t, domain.Values{"pin": "***{pin:number}", "code": 200, "text": "***{pin}"}, masked.Result.Response)
	assert.NotContains(t, masked.Result.JSON, "20")
	assert.Equal(t, event, Rewriter(func(text string) string { return secrets.Reveal(text, nil) }).Event(masked))
}

func TestAKindThatCannotBeRewrittenIsNotPassedOver(t *testing.T) {
	assert.PanicsWithValue(t, "secret: cannot rewrite a value of type [1]string", func() {
		rewritten(Rewriter(strings.ToUpper).walker(), struct{ Texts [1]string }{[1]string{"text"}})
	})
}

func BenchmarkMaskingAnEventWithoutSecrets(b *testing.B) {
	event := run.Event{Kind: run.StepFinished, Path: "a", Result: &run.Result{Status: run.Completed, Output: run.Stream{Text: "ok\n"}}}
	for b.Loop() {
		Set{}.MaskEvent(event)
	}
}
