package gate

import "awf/internal/infrastructure/acp/jsonrpc"

// These names have moved to package jsonrpc.
const (
	MaxFrame           = jsonrpc.MaxFrame
	CodeParse          = jsonrpc.CodeParse
	CodeInvalidRequest = jsonrpc.CodeInvalidRequest
	CodeNoMethod       = jsonrpc.CodeNoMethod
	CodeInvalidParams  = jsonrpc.CodeInvalidParams
	CodeInternal       = jsonrpc.CodeInternal
	CodeNotFound       = jsonrpc.CodeNotFound
	CodeCancelled      = jsonrpc.CodeCancelled
)

// These types have moved to package jsonrpc.
type (
	BadFrame = jsonrpc.BadFrame
	Header   = jsonrpc.Message
	Error    = jsonrpc.Error
)

// These functions have moved to package jsonrpc.
var (
	NewReader   = jsonrpc.NewReader
	ParseHeader = jsonrpc.Parse
)
