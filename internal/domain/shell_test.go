package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
)

func TestAScriptsFirstLineNamesItsInterpreter(t *testing.T) {
	for script, want := range map[string]struct {
		name    string
		isShell bool
	}{
		"#!/bin/sh -e\npython3":             {"sh", true},
		"#! /usr/bin/env -S A=b/c bash -eu": {"bash", true},
		"#!/bin/busybox ash":                {"ash", true},
		"#!/bin/ksh93":                      {"ksh93", true},
		"#!/usr/bin/env python3\nsh":        {"python3", false},
		"#!/usr/bin/fish":                   {"fish", false},
		"#!/usr/bin/env\nsh":                {"", false},
		"sh":                                {"", false},
	} {
		assert.Equal(t, want.name, domain.InterpreterOf(script), script)
		assert.Equal(t, want.isShell, domain.IsPOSIXShell(want.name), script)
	}
}
