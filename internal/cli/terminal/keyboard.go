package terminal

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var errLineTooLong = errors.New("the terminal cut that line short; put long text in a file, or pass it with -i")

// CanAsk reports whether standard input is a terminal.
func CanAsk() bool { return isTerminal(os.Stdin) }

// keyboard is standard input, for one question at a time. The terminal keeps its own line editing and its Ctrl-C.
var keyboard = sync.OnceValue(func() *lineReader { return &lineReader{from: bufio.NewReader(os.Stdin)} })

type lineReader struct {
	from *bufio.Reader
	// reading is set while a read is under way. It outlives a question that was withdrawn.
	reading chan typedLine
}

type typedLine struct {
	text string
	err  error
}

// prepare discards what was typed before the question appeared, and turns the echo off for a secret.
func (r *lineReader) prepare(secret bool) (restore func(), err error) {
	usual, err := unix.IoctlGetTermios(unix.Stdin, getModes)
	if err != nil {
		return nil, err
	}
	modes := *usual
	if secret {
		modes.Lflag &^= unix.ECHO
	}
	if err := unix.IoctlSetTermios(unix.Stdin, setModesAndFlush, &modes); err != nil {
		return nil, err
	}
	select {
	case <-r.reading:
		r.reading = nil
	default:
	}
	return func() { _ = unix.IoctlSetTermios(unix.Stdin, setModesAndFlush, usual) }, nil
}

func (r *lineReader) readLine(ctx context.Context) (string, error) {
	if r.reading == nil {
		r.reading = make(chan typedLine, 1)
		go func(done chan<- typedLine) {
			text, err := r.from.ReadString('\n')
			done <- typedLine{text, err}
		}(r.reading)
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case line := <-r.reading:
		r.reading = nil
		if line.text == "" {
			return "", line.err
		} else if len(line.text) >= maxTypedLine && CanAsk() {
			return "", errLineTooLong
		}
		return strings.TrimRight(line.text, "\r\n"), nil
	}
}
