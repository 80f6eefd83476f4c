package acptest

import "fmt"

// These functions build frames from JSON text, so that a test can also send what no encoder would write.

// Frame returns a frame with these members beside jsonrpc.
func Frame(members string) string { return `{"jsonrpc":"2.0",` + members + `}` }

// Request returns a request.
func Request(id int, method, params string) string {
	return Frame(fmt.Sprintf(`"id":%d,"method":%q,"params":%s`, id, method, params))
}

// Notification returns a notification.
func Notification(method, params string) string {
	return Frame(fmt.Sprintf(`"method":%q,"params":%s`, method, params))
}

// Response returns a successful response. The id is JSON.
func Response(id, result string) string { return Frame(`"id":` + id + `,"result":` + result) }

// ErrorResponse returns a failed response. The id is JSON.
func ErrorResponse(id string, code int, message string) string {
	return Frame(fmt.Sprintf(`"id":%s,"error":{"code":%d,"message":%q}`, id, code, message))
}

// Update returns the notification of an update for the session "s".
func Update(update string) string {
	return Notification("session/update", `{"sessionId":"s","update":`+update+`}`)
}

// AgentChunk returns an update with a piece of the agent's message.
func AgentChunk(text string) string { return chunk("agent_message_chunk", text) }

// UserChunk returns an update with a piece of the user's message.
func UserChunk(text string) string { return chunk("user_message_chunk", text) }

func chunk(kind, text string) string {
	return fmt.Sprintf(`{"sessionUpdate":%q,"content":{"type":"text","text":%q}}`, kind, text)
}

// Selected returns the member of a response that chooses an option of a permission request.
func Selected(option string) string {
	return fmt.Sprintf(`"result":{"outcome":{"outcome":"selected","optionId":%q}}`, option)
}
