package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClosingASessionHoldsUpNoOther(t *testing.T) {
	d := newSandbox(t, map[string]string{
		"free": "first: {type: step, command: echo free > freed, on_success: done}",
		"slow": "first: {type: step, command: 'echo up > begun; sleep 600', on_success: done}\n" +
			"hooks: {workflow_cancel: [{command: 'until test -e freed; do sleep 0.01; done; echo tidy > tidied'}]}",
	})
	w := d.openWindow()
	closing, other := w.newSession(), w.newSession()
	w.begin(closing, "/slow")
	d.until("the step has begun", func() bool { return d.read("begun") != "" })

	// The cancel hook ends only after the other session's workflow has run.
	w.send("close", "session/close", fmt.Sprintf(`{"sessionId":%q}`, closing))
	w.send("late", "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"/free"}]}`, closing))
	w.begin(other, "/free")
	outcomes := map[string]string{}
	for range 4 {
		response, _ := w.response()
		id := response.Get("id").Str
		outcomes[id] = response.Get("result._meta.awf.status").Str + response.Get("error.code").Raw
		if id == "close" {
			assert.Equal(t, "tidy\n", d.read("tidied"), "the close is answered after the hook")
		}
	}
	assert.Equal(t, map[string]string{closing: "cancelled", other: "completed", "close": "", "late": "-32002"}, outcomes)
}
