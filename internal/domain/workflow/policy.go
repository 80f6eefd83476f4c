package workflow

// Policy says how an agent's permission requests are answered. The zero value is unset, and acts as AskPolicy.
type Policy string

// The policies.
const (
	AskPolicy  Policy = "ask"
	AllowReads Policy = "allow-reads"
	AllowEdits Policy = "allow-edits"
	AllowAll   Policy = "allow"
	DenyAll    Policy = "deny"
)

// Policies returns the names of all policies.
func Policies() []string {
	return []string{string(AskPolicy), string(AllowReads), string(AllowEdits), string(AllowAll), string(DenyAll)}
}

// Decide answers a request for a tool of an ACP kind, or reports that a person must.
func (p Policy) Decide(toolKind string, preapproved bool) (allow, decided bool) {
	reads := toolKind == "read" || toolKind == "search" || toolKind == "think"
	allow = p != DenyAll && (p == AllowAll || preapproved ||
		p == AllowReads && reads || p == AllowEdits && (reads || toolKind == "edit"))
	return allow, allow || p == DenyAll
}
