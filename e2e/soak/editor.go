package main

import (
	"math/rand/v2"
	"sync"
	"time"
)

// promptsPerRound is how many prompts each session gets between two chances of a disconnect.
const promptsPerRound = 6

// message is a prompt, with the status of its run unless it is cancelled: "" for none, and "*" for any.
type message struct {
	text, status string
	weight       int
	// endless is set if only a cancel is sure to end it.
	endless bool
}

var messages = []message{
	{"/quick", "completed", 30, false},
	{"/nested", "completed", 8, false},
	{"/fail", "failed", 8, false},
	{"/approve", "completed", 8, false},
	{"/input", "parked", 8, false},
	{"just some words", "*", 8, false},
	{"/slow", "cancelled", 6, true},
	{"/resume", "*", 4, true},
	{"/status", "", 2, false},
	{"/agent", "completed", 8, false},
	{"/talk", "parked", 4, false},
	{"/crash", "failed", 2, false},
	{"/flood", "completed", 1, false},
}

func pickMessage(random *rand.Rand) message {
	for {
		if m := messages[random.IntN(len(messages))]; random.IntN(messages[0].weight) < m.weight {
			return m
		}
	}
}

// thread is one session, which only one goroutine at a time uses.
type thread struct {
	*connection
	random *rand.Rand
	id     string
	left   int
	last   message
}

func (t *thread) params() object {
	// With create, a session that has not had a prompt yet can be loaded too.
	return object{"sessionId": t.id, "cwd": t.dir, "mcpServers": []object{}, "_meta": object{"awf": object{"create": true}}}
}

func (t *thread) cancel() {
	t.tally.cancels.Add(1)
	t.send(object{"method": "session/cancel", "params": object{"sessionId": t.id}})
}

// enter opens the session on a connection, and sees to the turn that an earlier one may have left running.
func (t *thread) enter(c *connection) {
	if t.connection = c; t.id == "" {
		t.id = c.call("session/new", t.params()).Get("sessionId").Str
		return
	}
	t.tally.loads.Add(1)
	c.call([]string{"session/load", "session/resume"}[t.random.IntN(2)], t.params())
	if t.last.endless || t.random.IntN(2) == 0 {
		t.cancel()
	}
	c.call("_awf/follow", object{"sessionId": t.id})
}

func (t *thread) prompt(m message, cancels bool) {
	t.last, t.left = m, t.left-1
	t.tally.prompts.Add(1)
	if m.text == "/crash" {
		t.tally.crashes.Add(1)
	}
	await := t.begin("session/prompt", object{"sessionId": t.id, "prompt": []object{{"type": "text", "text": m.text}}})
	if cancels = cancels || m.endless; cancels {
		time.Sleep(time.Duration(t.random.IntN(2)*t.random.IntN(200)) * time.Millisecond)
		t.cancel()
	}
	response := await()
	status, cancelled := response.Get("result._meta.awf.status").Str, response.Get("result.stopReason").Str == "cancelled"
	expected := cancels && cancelled || m.status == "*" || m.status == status
	if !t.dropped.Load() && (!expected || response.Get("error").Exists()) {
		fail("%s: %s in session %s is answered with %s", t.transport, m.text, t.id, response.Raw)
	}
}

func (t *thread) play() {
	for i := 0; i < promptsPerRound && t.left > 0 && !t.dropped.Load(); i++ {
		switch chance := t.random.IntN(200); {
		case chance < 10:
			t.garble(t.random)
		case chance < 14:
			t.call("session/close", t.params())
			t.enter(t.connection)
		case chance < 15:
			t.stall(time.Duration(t.random.IntN(2000)) * time.Millisecond)
			t.prompt(messages[len(messages)-1], false)
		}
		t.prompt(pickMessage(t.random), t.random.IntN(6) == 0)
	}
}

// tour sends each message once, so that the server starts all that it keeps by design, such as an idle agent.
func tour(s *server) {
	t := &thread{random: rand.New(rand.NewPCG(0, 0))}
	t.enter(s.connect())
	for _, m := range messages {
		t.prompt(m, false)
	}
	t.call("session/close", t.params())
	t.leave()
}

// editor has several sessions on one connection at a time.
type editor struct {
	*site
	// server is nil if the editor starts its own.
	server *server
	random *rand.Rand
	drops  bool
}

// work gives each of some sessions its prompts, and closes them.
func (e *editor) work(sessions, prompts int) {
	threads := make([]*thread, sessions)
	for i := range threads {
		threads[i] = &thread{random: rand.New(rand.NewPCG(e.random.Uint64(), 0)), left: prompts}
	}
	for finished := false; !finished; {
		s := e.server
		if s == nil {
			s = e.start()
		}
		c := s.connect()
		if finished = e.stay(c, threads); finished {
			each(threads, func(t *thread) { t.call("session/close", t.params()) })
			c.leave()
		}
		if e.server == nil {
			c.hangUp(false)
			must(s.wait())
		}
	}
}

// stay uses a connection until all prompts are sent, or until it drops it in the middle of a round.
func (e *editor) stay(c *connection, threads []*thread) (finished bool) {
	each(threads, func(t *thread) { t.enter(c) })
	for !finished {
		var dropping sync.WaitGroup
		if delay, abruptly := e.random.IntN(1500), e.random.IntN(2) == 0; e.drops && e.random.IntN(2) == 0 {
			e.tally.drops.Add(1)
			dropping.Go(func() {
				time.Sleep(time.Duration(delay) * time.Millisecond)
				c.hangUp(abruptly)
			})
		}
		each(threads, (*thread).play)
		dropping.Wait()
		if c.dropped.Load() {
			return false
		}
		finished = true
		for _, t := range threads {
			finished = finished && t.left <= 0
		}
	}
	return true
}

func each(threads []*thread, work func(*thread)) {
	var all sync.WaitGroup
	for _, t := range threads {
		all.Go(func() { work(t) })
	}
	all.Wait()
}
