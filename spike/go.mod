module awf/spike

go 1.26.0

require (
	github.com/coder/acp-go-sdk v0.13.5
	golang.org/x/sync v0.25.0
)
