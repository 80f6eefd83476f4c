package store

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// ownWordTypes names the string types that hold no data of a user.
var ownWordTypes = []string{"ErrorKind", "EventKind", "InputType", "OptionKind", "Path", "Policy", "QuestionKind", "StateType", "Status"}

// filler sets every field of an event, at any depth, and fails the test at a field that it cannot set.
type filler struct {
	t *testing.T
	// text goes wherever a user's data can be, and own into the fields that are exempt from masking.
	text, own string
	// storedOnly leaves out the fields that are tagged json:"-".
	storedOnly bool
}

func (f filler) event() run.Event {
	var event run.Event
	f.fill(reflect.ValueOf(&event).Elem(), "Event")
	event.Kind = run.Noticed
	return event
}

func (f filler) fill(value reflect.Value, place string) {
	require.True(f.t, value.CanSet(), "%s is not exported, so it is neither masked nor stored", place)
	switch value.Interface().(type) {
	case time.Time:
		value.Set(reflect.ValueOf(at(1)))
		return
	case json.RawMessage:
		value.SetBytes([]byte(`{"rawInput":[` + strconv.Quote(f.text) + `]}`))
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(f.text)
		if slices.Contains(ownWordTypes, value.Type().Name()) {
			value.SetString(f.own)
		}
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(7)
	case reflect.Float64:
		value.SetFloat(1.5)
	case reflect.Interface:
		value.Set(reflect.ValueOf([]domain.Value{f.text, map[string]domain.Value{f.text: f.text}}))
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		f.fill(value.Elem(), place)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		f.fill(value.Index(0), place)
	case reflect.Map:
		f.fillMap(value, f.text, place)
	case reflect.Struct:
		f.fillStruct(value, place)
	default:
		f.t.Fatalf("%s is a %s: teach package secret to rewrite that kind, and this test to fill it", place, value.Kind())
	}
}

func (f filler) fillMap(value reflect.Value, key, place string) {
	item := reflect.New(value.Type().Elem()).Elem()
	f.fill(item, place)
	value.Set(reflect.MakeMap(value.Type()))
	value.SetMapIndex(reflect.ValueOf(key).Convert(value.Type().Key()), item)
}

func (f filler) fillStruct(value reflect.Value, place string) {
	for field, member := range value.Fields() {
		fieldPlace := place + "." + field.Name
		switch tag := field.Tag.Get("secret"); {
		case f.storedOnly && field.Tag.Get("json") == "-":
		case tag == "keep" || tag == "masked":
			exempt := f
			exempt.text = f.own
			exempt.fill(member, fieldPlace)
		case tag == "names":
			f.fillMap(member, "name", fieldPlace)
		default:
			f.fill(member, fieldPlace)
		}
	}
}

func TestEveryFieldOfAnEventIsMaskedAndStored(t *testing.T) {
	const password = "hunter22"
	secrets, marker := secret.Set{}.With("K", password), secret.Marker("K")
	reveal := secret.Rewriter(func(text string) string { return secrets.Reveal(text, nil) })

	event := filler{t: t, text: password}.event()
	masked := secrets.MaskEvent(event)
	assert.Equal(t, filler{t: t, text: marker}.event(), masked, "every text is masked")
	assert.Equal(t, filler{t: t, text: password}.event(), event, "the run keeps the real data")
	assert.Equal(t, event, reveal.Event(masked), "a resume gets the real data back")

	shown := filler{t: t, text: marker}.event()
	shown.Checks = nil
	assert.Equal(t, shown, secret.Shown(masked), "viewers get the markers")

	s := newStore(t)
	whole := filler{t: t, text: marker, own: "own", storedOnly: true}.event()
	id := save(t, s, started(uuid.NewString(), "/p", 0), masked, whole)
	stored, err := os.ReadFile(s.journal.path(id, fileEnding))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), password)
	log, events, err := s.Journal().Open(id)
	require.NoError(t, err)
	require.NoError(t, log.Close())
	assert.Equal(t, whole, events[2], "every field comes back from the journal")
}
