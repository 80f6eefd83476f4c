package secret

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// The values of the struct tag `secret`. Every text of a field without the tag is rewritten, at any depth.
const (
	// keepTag is for what awf must read back exactly: ids, digests, the paths of files, and names from the workflow.
	keepTag = "keep"
	// maskedTag is for text that is masked before the event is made, because a secret may span several events.
	maskedTag = "masked"
	// namesTag is for a map whose keys are names from the workflow. Only its values are rewritten.
	namesTag = "names"
	// sourceTag is for the text of a workflow's file, which has a rewriter of its own.
	sourceTag = "source"
	// unlessTag, followed by the name of another field of the struct, keeps a field when that other one is set.
	unlessTag = "unless="
)

// identifierTypes holds the string types whose values are awf's own words, and are never rewritten.
var identifierTypes = map[reflect.Type]bool{
	reflect.TypeFor[domain.ErrorKind]():   true,
	reflect.TypeFor[run.EventKind]():      true,
	reflect.TypeFor[run.OptionKind]():     true,
	reflect.TypeFor[run.Path]():           true,
	reflect.TypeFor[run.QuestionKind]():   true,
	reflect.TypeFor[run.Status]():         true,
	reflect.TypeFor[workflow.InputType](): true,
	reflect.TypeFor[workflow.Policy]():    true,
	reflect.TypeFor[workflow.StateType](): true,
}

// walker rewrites every text in a Go value. It copies each pointer's target, slice and map before it changes them.
type walker struct {
	text Rewriter
	// source takes the place of text in a field with sourceTag.
	source Rewriter
}

// rewritten returns a copy of value with its texts rewritten.
func rewritten[T any](w walker, value T) T {
	w.walk(reflect.ValueOf(&value).Elem())
	return value
}

// walk rewrites a settable value. It panics at a kind that it does not know, which could otherwise leak a secret.
func (w walker) walk(value reflect.Value) {
	if value.IsZero() {
		return
	}
	switch kind := value.Kind(); {
	case kind == reflect.String:
		if !identifierTypes[value.Type()] {
			value.SetString(w.text(value.String()))
		}
	case kind == reflect.Struct:
		w.walkStruct(value)
	case kind == reflect.Pointer:
		value.Set(w.copyOf(value.Elem()).Addr())
	case kind == reflect.Slice:
		w.walkSlice(value)
	case kind == reflect.Map:
		w.walkMap(value, w.copyOf)
	case kind == reflect.Interface:
		changed := w.text.value(value.Interface())
		value.Set(reflect.ValueOf(&changed).Elem())
	case kind == reflect.Bool || value.CanInt() || value.CanUint() || value.CanFloat():
	default:
		panic("secret: cannot rewrite a value of type " + value.Type().String())
	}
}

// copyOf returns a rewritten copy of a value.
func (w walker) copyOf(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	w.walk(copied)
	return copied
}

func (w walker) walkStruct(value reflect.Value) {
	for _, field := range rewrittenFields(value.Type()) {
		member := value.Field(field.index)
		other, isConditional := strings.CutPrefix(field.tag, unlessTag)
		switch {
		case member.IsZero():
		case isConditional && !value.FieldByName(other).IsZero():
		case field.tag == namesTag:
			w.walkMap(member, func(key reflect.Value) reflect.Value { return key })
		case field.tag == sourceTag:
			walker{text: w.source, source: w.source}.walk(member)
		default:
			w.walk(member)
		}
	}
}

func (w walker) walkSlice(value reflect.Value) {
	switch {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes(w.text.JSON(value.Bytes()))
	case value.Type().Elem().Kind() == reflect.Uint8:
		value.SetBytes([]byte(w.text(string(value.Bytes()))))
	default:
		copied := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		reflect.Copy(copied, value)
		for i := range copied.Len() {
			w.walk(copied.Index(i))
		}
		value.Set(copied)
	}
}

func (w walker) walkMap(value reflect.Value, rewriteKey func(reflect.Value) reflect.Value) {
	copied := reflect.MakeMapWithSize(value.Type(), value.Len())
	for key, item := range value.Seq2() {
		copied.SetMapIndex(rewriteKey(key), w.copyOf(item))
	}
	value.Set(copied)
}

// taggedField is a field of a struct, with the value of its `secret` tag.
type taggedField struct {
	index int
	tag   string
}

// fieldsByType holds the result of rewrittenFields for each type, so that tags are parsed once and not for each event.
var fieldsByType sync.Map

// rewrittenFields returns the exported fields of a struct that no tag exempts.
func rewrittenFields(structType reflect.Type) []taggedField {
	if known, found := fieldsByType.Load(structType); found {
		return known.([]taggedField)
	}
	var fields []taggedField
	for field := range structType.Fields() {
		if tag := field.Tag.Get("secret"); field.IsExported() && tag != keepTag && tag != maskedTag {
			fields = append(fields, taggedField{index: field.Index[0], tag: tag})
		}
	}
	fieldsByType.Store(structType, fields)
	return fields
}
