package gate

import (
	"bytes"
	"encoding/json"
	"errors"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// receive handles the peer's lines, one at a time, until the gate ends.
func (g *Gate) receive() {
	for g.Err() == nil {
		frame, err := g.in.Next()
		if err == nil {
			err = g.route(frame)
		}
		if bad, ok := errors.AsType[*jsonrpc.BadFrame](err); ok {
			g.skip(bad)
		} else if err != nil {
			g.end(err)
		}
	}
}

// route dispatches a frame. A client also looks for frames in an agent's lines that are not one.
func (g *Gate) route(frame []byte) error {
	if g.options.Tap != nil {
		g.options.Tap(false, frame)
	}
	message, err := jsonrpc.Parse(frame)
	if err == nil {
		g.spread = spreadObject{}
		return g.dispatch(message, frame)
	}
	if !g.options.Client {
		return err
	}
	if object := g.spread.add(frame); object != nil {
		return g.routeSpread(object)
	}
	if bad, isBad := errors.AsType[*jsonrpc.BadFrame](err); isBad && bad.Code == jsonrpc.CodeParse {
		return g.routeAmidNoise(frame, bad)
	}
	return err
}

func (g *Gate) dispatch(message jsonrpc.Message, frame []byte) error {
	switch {
	case message.IsRequest():
		return g.receiveRequest(message, frame)
	case message.IsResponse():
		g.receiveResponse(message, frame)
	case g.options.Notification == nil || message.Method == jsonrpc.CancelRequest:
		g.passToSDK(frame)
	default:
		g.options.Notification(message.Method, message.Params)
	}
	return nil
}

func (g *Gate) receiveResponse(response jsonrpc.Message, frame []byte) {
	switch number := jsonrpc.UnquoteID(response.ID); {
	case !bytes.Equal(number, response.ID) && g.outgoing.Has(number):
		response.ID = number
		g.completeCall(number, response.Frame())
	case response.ID != nil:
		g.completeCall(response.ID, frame)
	case g.options.Client && response.Error != nil && response.Error.Code == jsonrpc.CodeParse:
		g.failLatestCall(response)
	}
}

// completeCall gives the SDK the response to a call of ours.
func (g *Gate) completeCall(id json.RawMessage, response []byte) {
	g.outgoing.Take(id)
	g.passToSDK(response)
}

// failLatestCall treats a parse error as the response to our last call, if that is pending.
// A peer that cannot read a request does not know its id, and will send no other response.
func (g *Gate) failLatestCall(response jsonrpc.Message) {
	g.mu.Lock()
	response.ID = g.latestCall
	g.mu.Unlock()
	if g.outgoing.Has(response.ID) {
		g.completeCall(response.ID, response.Frame())
	}
}

// receiveRequest shows a request to Options.Request, passes it to the SDK, and waits while it is held.
func (g *Gate) receiveRequest(request jsonrpc.Message, frame []byte) error {
	call := &Call{Method: request.Method, Params: request.Params}
	if err := g.addIncoming(request.ID, call, len(frame)); err != nil {
		return err
	}
	if g.options.Request != nil {
		g.options.Request(call)
	}
	if call.repaired != nil {
		request.Params = call.repaired
		frame = request.Frame()
	}
	if len(frame) >= jsonrpc.MaxFrame {
		refusal := jsonrpc.ErrorResponse(request.ID, jsonrpc.CodeInvalidRequest, "the frame is past the limit of 10 MiB")
		_, err := g.Write(jsonrpc.Line(refusal))
		return err
	}
	g.passToSDK(frame)
	if call.held != nil {
		select {
		case <-call.held:
		case <-g.ended:
		}
	}
	return nil
}

func (g *Gate) addIncoming(id json.RawMessage, call *Call, size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return g.err
	}
	if !g.incoming.Add(id, call) {
		return &jsonrpc.BadFrame{Code: jsonrpc.CodeInvalidRequest, Reason: "has the id of a request that is still open", Size: size}
	}
	g.unanswered.Add(1)
	return nil
}

// skip answers a bad frame. If that was the response to a call of ours, the call fails instead.
func (g *Gate) skip(bad *jsonrpc.BadFrame) {
	if g.options.Skipped != nil {
		g.options.Skipped(bad)
	}
	if bad.Method == "" && g.outgoing.Has(bad.ID) {
		g.completeCall(bad.ID, jsonrpc.ErrorResponse(bad.ID, jsonrpc.CodeInternal, bad.Error()))
		return
	}
	id := bad.ID
	if bad.LooksLikeResponse() {
		id = nil // The id is one of ours, and the peer may have a call of its own under the same id.
	}
	if id != nil || !g.options.Client {
		_ = g.Send(jsonrpc.Line(jsonrpc.ErrorResponse(id, bad.Code, bad.Error()))) // A failed output ends the gate by itself.
	}
}
