package workflow

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/text/display"
)

// InputType is an input's declared type, or "" for none.
type InputType string

// The types of input.
const (
	StringInput  InputType = "string"
	IntegerInput InputType = "integer"
	BooleanInput InputType = "boolean"
)

// Input declares a value that a workflow takes.
type Input struct {
	Name        string          `json:"name" secret:"keep"`
	Pos         domain.Position `json:"-"`
	Description string          `json:"description,omitempty"`
	Type        InputType       `json:"type,omitempty"`
	Required    bool            `json:"required,omitempty"`
	// Secret is secret: true. IsSecret also goes by the name.
	Secret bool `json:"secret,omitempty"`
	// Default is nil for none.
	Default domain.Value `json:"-" secret:"keep"`
	Pattern string       `json:"pattern,omitempty" secret:"keep"`
	// Enum holds the allowed values as Format writes them.
	Enum           []string `json:"enum,omitempty" secret:"keep"`
	Min            *int     `json:"min,omitempty"`
	Max            *int     `json:"max,omitempty"`
	FileExists     bool     `json:"file_exists,omitempty"`
	FileExtensions []string `json:"file_extension,omitempty" secret:"keep"`
}

// IsSecret reports whether the input is expected to hold a secret.
func (in Input) IsSecret() bool {
	return in.Secret || credential.IsSecretName(in.Name) && in.isText() && len(in.Enum) == 0
}

func (in Input) isText() bool { return in.Type != IntegerInput && in.Type != BooleanInput }

// mayBeEmpty reports whether an optional input takes "" unchecked.
func (in Input) mayBeEmpty() bool {
	if in.Default != nil {
		return in.Default == ""
	}
	return in.isText() && !in.hasRules()
}

// IsOpen reports whether a run needs a value from its user.
func (in Input) IsOpen() bool { return in.Required && (in.Default == nil || in.Default == "") }

// Choices returns all the values that the input accepts, or nil if they cannot be listed.
func (in Input) Choices() []string {
	if len(in.Enum) == 0 && in.Type == BooleanInput {
		return []string{"true", "false"}
	}
	return in.Enum
}

// Accept converts a value to the input's type and checks it. The error leaves out the input's name, and a secret's value.
func (in Input) Accept(value domain.Value, exists func(path string) bool) (domain.Value, error) {
	text := domain.Format(value)
	shown := strconv.Quote(text)
	if in.IsSecret() {
		shown = "the value"
	}
	if text == "" && in.Required {
		return nil, domain.Errorf(domain.BadUsage, "it must not be empty")
	}
	if text == "" && in.mayBeEmpty() {
		return value, nil
	}
	value, problem := in.convert(value, text)
	if problem == "" {
		problem = in.violation(value, exists)
	}
	if problem != "" {
		return nil, domain.Errorf(domain.BadUsage, "%s %s", shown, problem)
	}
	return value, nil
}

func (in Input) hasRules() bool {
	return len(in.Enum) > 0 || in.Pattern != "" || in.FileExists || len(in.FileExtensions) > 0
}

func (in Input) convert(value domain.Value, text string) (converted domain.Value, problem string) {
	switch in.Type {
	case StringInput:
		return text, ""
	case IntegerInput:
		if integer, ok := asInteger(value); ok {
			return integer, ""
		}
		return nil, "is not an integer"
	case BooleanInput:
		if truth, ok := domain.ParseBool(text); ok {
			return truth, ""
		}
		return nil, "is not true or false"
	}
	return value, ""
}

// asInteger returns the integer that a value spells. A number of a file, such as 1e3 or 2.0, may be spelt as a float.
func asInteger(value domain.Value) (int, bool) {
	number := domain.ParseNumber(domain.Format(value))
	if _, fromFile := value.(json.Number); fromFile && number != nil {
		number = domain.ParseNumber(domain.Format(number))
	}
	integer, ok := number.(int)
	return integer, ok
}

// hasBounds reports whether min or max applies to the input.
func (in Input) hasBounds() bool {
	return (in.Min != nil || in.Max != nil) && (in.Type == IntegerInput || in.Type == "")
}

// outOfBounds says how a value fails min and max, if it does.
func (in Input) outOfBounds(text string) string {
	number, err := strconv.ParseFloat(domain.Format(domain.ParseNumber(text)), 64)
	switch {
	case err != nil:
		return "is not a number"
	case in.Min != nil && number < float64(*in.Min):
		return fmt.Sprintf("is below the minimum, %d", *in.Min)
	case in.Max != nil && number > float64(*in.Max):
		return fmt.Sprintf("is above the maximum, %d", *in.Max)
	}
	return ""
}

func (in Input) violation(value domain.Value, exists func(path string) bool) string {
	text := domain.Format(value)
	switch {
	case len(in.Enum) > 0 && !slices.Contains(in.Enum, text):
		return "is not one of " + strings.Join(in.Enum, ", ")
	case in.hasBounds() && in.outOfBounds(text) != "":
		return in.outOfBounds(text)
	case len(in.FileExtensions) > 0 && !slices.Contains(in.FileExtensions, filepath.Ext(text)):
		return "does not end in " + strings.Join(in.FileExtensions, " or ")
	case in.FileExists && !exists(text):
		return "names no file"
	}
	if in.Pattern != "" {
		if matched, _ := regexp.MatchString(in.Pattern, text); !matched {
			return "does not match " + in.Pattern
		}
	}
	return ""
}

// DescribeInput says what an input takes, such as "required, integer, from 1 to 5". It never shows a secret's default.
func DescribeInput(in Input) string {
	facts := []string{"optional"}
	switch {
	case in.IsOpen():
		facts[0] = "required"
	case in.Default != nil && !in.IsSecret():
		facts[0] = "default " + strconv.Quote(display.OneLine(domain.Format(in.Default), 60))
	}
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	add(in.Type != "", string(in.Type))
	add(in.IsSecret(), "secret, read from $"+credential.VariableFor(in.Name))
	add(len(in.Enum) > 0, "one of "+strings.Join(in.Enum, ", "))
	if in.Min != nil {
		facts = append(facts, "at least "+strconv.Itoa(*in.Min))
	}
	if in.Max != nil {
		facts = append(facts, "at most "+strconv.Itoa(*in.Max))
	}
	add(in.Pattern != "", "matching "+in.Pattern)
	add(in.FileExists, "an existing path")
	add(len(in.FileExtensions) > 0, "ending in "+strings.Join(in.FileExtensions, " or "))
	return strings.Join(facts, ", ")
}

// InputsByName returns the declaration of each input. Of two with one name, the first counts.
func InputsByName(inputs []Input) map[string]*Input {
	byName := make(map[string]*Input, len(inputs))
	for i := range slices.Backward(inputs) {
		byName[inputs[i].Name] = &inputs[i]
	}
	return byName
}

// InputNames returns the names of the inputs, in order.
func InputNames(inputs []Input) []string {
	names := make([]string, len(inputs))
	for i, in := range inputs {
		names[i] = in.Name
	}
	return names
}

// SecretInputs returns the inputs that any of the workflows declares secret.
func SecretInputs(listings []Listing) (secret []Input) {
	for _, listing := range listings {
		for _, in := range listing.Inputs {
			if in.Secret {
				secret = append(secret, in)
			}
		}
	}
	return secret
}
