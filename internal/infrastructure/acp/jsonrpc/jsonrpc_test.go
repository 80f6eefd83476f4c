package jsonrpc

import (
	"context"
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFramesAreEncodedWithoutHTMLEscapes(t *testing.T) {
	id := json.RawMessage(`"a<b"`)
	for want, frame := range map[string][]byte{
		`{"jsonrpc":"2.0","id":"a<b","method":"m","params":["&"]}`:            Request(id, "m", []string{"&"}),
		`{"jsonrpc":"2.0","method":"m","params":{}}`:                          Notification("m", struct{}{}),
		`{"jsonrpc":"2.0","id":"a<b","result":9007199254740993}`:              Response(id, json.RawMessage("9007199254740993")),
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"<x>"}}`: ErrorResponse(nil, CodeParse, "<x>"),
	} {
		assert.Equal(t, want, string(frame))
	}
}

func TestABadFrameCanStillBeRouted(t *testing.T) {
	frame := []byte(`{"id":7,"error":"no"}`)
	_, err := Parse(frame)
	require.EqualError(t, err, "a frame of 21 bytes is not a JSON-RPC 2.0 message")
	message := ParseLenient(frame)
	assert.Equal(t, "7", string(message.ID))
	assert.NotNil(t, message.Error)
}

func TestAPendingIDIsFoundHoweverItIsSpelled(t *testing.T) {
	var pending Pending[string]
	require.True(t, pending.Add([]byte(`"a<b"`), "text"))
	require.True(t, pending.Add([]byte(`9007199254740993`), "number"))
	assert.False(t, pending.Add([]byte(`"a\u003cb"`), "again"))
	assert.False(t, pending.Has([]byte(`9007199254740992`)))
	assert.False(t, pending.Has([]byte(`"9007199254740993"`)))
	value, _ := pending.Take(UnquoteID([]byte(`"9007199254740993"`)))
	assert.Equal(t, "number", value)
	assert.Equal(t, []json.RawMessage{[]byte(`"a<b"`)}, pending.IDs())
}

func TestAFullQueueBlocksWritersAndKeepsItsLinesPastItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancelCause(t.Context())
		queue := NewQueue(ctx, 4)
		require.NoError(t, queue.Put([]byte("one")))
		results := make(chan error, 2)
		go func() {
			results <- queue.Put([]byte("two"))
			results <- queue.Put([]byte("three"))
		}()
		synctest.Wait()
		require.Empty(t, results)
		queue.MakeRoom(0)
		require.NoError(t, <-results)
		synctest.Wait()
		end(io.EOF)
		require.ErrorIs(t, <-results, io.EOF)
		lines, err := io.ReadAll(queue)
		require.NoError(t, err)
		assert.Equal(t, "one\ntwo\n", string(lines))
	})
}
