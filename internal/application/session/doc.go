// Package session serves editors: it keeps their threads, reads their slash commands, and has the engine run each turn.
// It knows no protocol and words no reply. Both belong to the adapter behind ports.Editor.
package session
