package gate

import (
	"encoding/json"
	"io"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// Read gives the SDK the frames that were passed to it. It returns io.EOF only after Close.
func (g *Gate) Read(into []byte) (int, error) {
	if len(g.unread) == 0 {
		select {
		case g.unread = <-g.toSDK:
		case <-g.closed:
			return 0, io.EOF
		}
	}
	n := copy(into, g.unread)
	g.unread = g.unread[n:]
	if len(g.unread) == 0 {
		g.unread = nil // An idle connection must not keep its last frame in memory.
	}
	return n, nil
}

// passToSDK returns once the SDK has begun to read the frame, or the gate is closed.
func (g *Gate) passToSDK(frame []byte) {
	select {
	case g.toSDK <- jsonrpc.Line(frame):
	case <-g.closed:
	}
}

// Write takes a line from the SDK, which writes exactly one in each call.
func (g *Gate) Write(line []byte) (int, error) {
	switch message := jsonrpc.ParseLenient(line); {
	case message.Method == jsonrpc.CancelRequest:
		return len(line), g.sendWithdrawal(line)
	case message.IsRequest():
		if err := g.addOutgoing(message.ID); err != nil {
			return 0, err
		}
	case message.IsResponse():
		return len(line), g.sendResponse(message, line)
	}
	return len(line), g.Send(line)
}

// sendWithdrawal sends a $/cancel_request. After the end it sends nothing:
// the call has failed already, and the frame could follow the last response.
func (g *Gate) sendWithdrawal(line []byte) error {
	if g.Err() != nil {
		return nil
	}
	if g.options.Withdrawn != nil {
		defer g.options.Withdrawn()
	}
	return g.Send(line)
}

func (g *Gate) addOutgoing(id json.RawMessage) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return ErrClosed
	}
	g.outgoing.Add(id, struct{}{})
	g.latestCall = id
	return nil
}

func (g *Gate) sendResponse(response jsonrpc.Message, line []byte) error {
	call, found := g.incoming.Take(response.ID)
	err := g.Send(line)
	if found {
		// The SDK holds its write lock here, and the hook may send, so it needs a goroutine of its own.
		go g.runAfterHook(call, response.Error == nil)
	}
	return err
}

func (g *Gate) runAfterHook(call *Call, succeeded bool) {
	defer g.unanswered.Done()
	defer call.Release()
	if call.after != nil {
		call.after(succeeded)
	}
}
