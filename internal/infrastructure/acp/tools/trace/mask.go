package trace

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// maxHeld is how many chunks in a row may each end in what could start a secret.
const maxHeld = 4096

// Masker learns secrets from a client's frames, and hides them in both directions. It is for one goroutine at a time.
type Masker struct {
	Secrets secret.Set
	// Inputs, if set, returns the inputs that are secret in a directory's workflows.
	Inputs func(dir string) []workflow.Input
	// Agents, if set, returns the agents that a directory's config defines.
	Agents func(dir string) map[string]workflow.AgentDefinition

	dirs []string
	// held has the latest chunks of one stream, while their end may be the start of a secret.
	held [][]byte
	// stream names that stream, and path is where each of its frames has its text.
	stream, path string
	// scan has been given the text of the held chunks.
	scan *secret.Masker
}

// FromClient learns the secrets in a line, and returns it masked.
func (m *Masker) FromClient(frame []byte) []byte {
	params := gjson.GetBytes(frame, "params")
	replacements := m.learnServers(params)
	if dir := params.Get("cwd").Str; dir != "" && !slices.Contains(m.dirs, dir) {
		m.dirs = append(m.dirs, dir)
		if m.Agents != nil {
			m.Secrets = m.Secrets.WithAgents(m.Agents(dir))
		}
	}
	for _, text := range params.Get("prompt.#.text").Array() {
		if message := (slash.Message{Text: text.Str}); strings.Contains(text.Str, "=") || strings.Contains(text.Str, " -") {
			declared := m.declared()
			values, _, _ := message.Arguments()
			m.Secrets = m.Secrets.WithInputs(declared, values).WithInputs(declared, message.SecretValues(declared))
			replacements[text.Str] = message.Redacted(declared)
		}
	}
	var values domain.Values
	if values.UnmarshalJSON([]byte(params.Get("inputs").Raw)) == nil {
		declared := m.declared()
		m.Secrets = m.Secrets.WithInputs(declared, values)
		for name, value := range values { // The rewriter sees only strings, and a secret input may be a number.
			if !(secret.Set{}).WithInputs(declared, domain.Values{name: value}).IsEmpty() {
				frame, _ = sjson.SetBytes(frame, "params.inputs."+gjson.Escape(name), secret.Marker(secret.InputPrefix+name))
			}
		}
	}
	return m.mask(secret.Rewriter(func(text string) string { return cmp.Or(replacements[text], text) }).JSON(frame))
}

// learnServers returns a marker for each value in the env and headers of MCP servers.
// Short values, plain words and paths would match innocent text, so they are not looked for in other frames.
func (m *Masker) learnServers(params gjson.Result) map[string]string {
	markers := map[string]string{}
	for _, entry := range params.Get("[mcpServers.#.env,mcpServers.#.headers]|@flatten|@flatten").Array() {
		name, value := entry.Get("name").Str, entry.Get("value").Str
		markers[value] = when(value != "", secret.Marker("mcp."+name))
		m.Secrets = m.Secrets.WithEmbedded("mcp."+name, value)
		innocent := strings.HasPrefix(value, "/") || strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == ""
		token := value[strings.LastIndexByte(value, ' ')+1:] // as in "Bearer …"
		for _, part := range []string{value, token} {
			if credential.LooksSecret(name, part) || credential.LooksSecret("TOKEN_VALUE", part) && !innocent {
				m.Secrets = m.Secrets.With("mcp."+name, part)
			}
		}
	}
	return markers
}

// declared returns the secret inputs of every workflow that a session could run, as the files are now.
func (m *Masker) declared() (inputs []workflow.Input) {
	if m.Inputs == nil {
		return nil
	}
	for _, dir := range m.dirs {
		inputs = append(inputs, m.Inputs(dir)...)
	}
	return inputs
}

// FromAgent takes a line, and returns those that are ready, masked and in order. A chunk whose end may be
// the start of a secret waits for the agent's next frame. Each line comes out once.
func (m *Masker) FromAgent(frame []byte) (ready [][]byte) {
	stream, path, text := chunkOf(frame)
	if stream != m.stream {
		ready = m.Flush()
	}
	if stream == "" || m.Secrets.IsEmpty() {
		return append(ready, m.mask(frame))
	}
	if m.held == nil {
		m.stream, m.path = stream, path
		m.scan = m.Secrets.Masker()
	}
	m.scan.Next([]byte(text))
	m.held = append(m.held, bytes.Clone(frame))
	if peek := *m.scan; len(peek.Flush()) > 0 && len(m.held) < maxHeld {
		return ready
	}
	return append(ready, m.Flush()...)
}

// Flush returns the chunks that wait. If they hold a secret, the first one gets all of their text.
func (m *Masker) Flush() [][]byte {
	held := m.held
	m.held = nil
	var joined strings.Builder
	for _, frame := range held {
		joined.WriteString(gjson.GetBytes(frame, m.path).Str)
	}
	text := m.Secrets.Redact(joined.String())
	changed := text != joined.String()
	for i := range held {
		held[i] = m.mask(held[i])
		if changed {
			held[i], _ = sjson.SetBytes(held[i], m.path, text)
			text = ""
		}
	}
	return held
}

func (m *Masker) mask(frame []byte) []byte {
	if !gjson.ValidBytes(frame) {
		return []byte(m.Secrets.Redact(string(frame)))
	}
	return secret.Rewriter(m.Secrets.Redact).JSON(frame)
}

// chunkOf names the stream of text that a frame continues, if any, and tells where its piece is.
func chunkOf(frame []byte) (stream, path, text string) {
	params := gjson.GetBytes(frame, "params")
	update := params.Get("update")
	for _, path := range []string{"content.text", "_meta.terminal_output.data", "_meta.terminal_output_delta.data"} {
		if piece := update.Get(path); piece.Type == gjson.String {
			stream = params.Get("sessionId").Raw + update.Get("sessionUpdate").Raw + update.Get("toolCallId").Raw + path
			return stream, "params.update." + path, piece.Str
		}
	}
	return "", "", ""
}
