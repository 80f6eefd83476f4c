package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"

	"github.com/tidwall/gjson"
)

// serveAgent is an agent that does next to nothing, so that what a step costs beside it is awf's own.
// It answers a prompt that is a number with as many tool calls, and repeats any other.
func serveAgent() {
	out := bufio.NewWriter(os.Stdout)
	for frames := bufio.NewScanner(os.Stdin); frames.Scan(); check(out.Flush()) {
		frame, result := gjson.Parse(frames.Text()), "{}"
		id, session := frame.Get("id").Raw, frame.Get("params.sessionId").Raw
		update := func(fields string, args ...any) {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%s,"update":{%s}}}`+"\n", session, fmt.Sprintf(fields, args...))
		}
		switch frame.Get("method").Str {
		case "initialize":
			result = `{"protocolVersion":1,"agentCapabilities":{}}`
		case "session/new":
			result = fmt.Sprintf(`{"sessionId":%q}`, id)
		case "session/prompt":
			text := frame.Get("params.prompt.0.text")
			calls, err := strconv.Atoi(text.Str)
			if err != nil {
				update(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}`, text.Raw)
			}
			for i := range calls {
				update(`"sessionUpdate":"tool_call","toolCallId":"t%d","title":"call %[1]d","kind":"read","status":"completed"`, i+1)
			}
			result = `{"stopReason":"end_turn"}`
		}
		if id != "" {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
		}
	}
}
