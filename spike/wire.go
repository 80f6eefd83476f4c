package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"syscall"

	"github.com/coder/acp-go-sdk"
)

func errorType(ctx context.Context) (string, error) {
	text := declaration(reflect.TypeFor[acp.RequestError]()) + "\n| The handler returns | The client gets a `*RequestError` with code |\n|---|---|\n"
	record := func(returned string, got error, want int) error {
		var typed *acp.RequestError
		if !errors.As(got, &typed) {
			return fmt.Errorf("%s arrived as %T", returned, got)
		}
		text += fmt.Sprintf("| %s | %d |\n", returned, typed.Code)
		return expect("code of "+returned, typed.Code, want)
	}
	_, err := withClient(ctx, func(c *client) error {
		_, unsupported := c.conn.ListSessions(ctx, acp.ListSessionsRequest{})
		_, wrapped := c.conn.Logout(ctx, acp.LogoutRequest{})
		_, plain := c.prompt(ctx, "/absent")
		c.session = "absent"
		_, invalid := c.prompt(ctx, "/greet")
		return errors.Join(
			record("`NewMethodNotFound`", unsupported, -32601),
			record("`NewInvalidParams`", invalid, -32602),
			record("a plain error", plain, -32603),
			record("`NewMethodNotFound`, wrapped with `%w`", wrapped, -32603),
		)
	})
	return text, err
}

func commandsShape(ctx context.Context) (string, error) {
	text := declaration(
		reflect.TypeOf(acp.SessionUpdate{}.AvailableCommandsUpdate).Elem(), reflect.TypeFor[acp.AvailableCommand](),
		reflect.TypeFor[acp.AvailableCommandInput](), reflect.TypeFor[acp.UnstructuredCommandInput](),
	)
	_, err := withClient(ctx, func(c *client) error {
		if len(c.commands.AvailableCommands) == 0 {
			return errors.New("the list of commands is empty")
		}
		first, err := json.Marshal(c.commands.AvailableCommands[0])
		text += fmt.Sprintf("\nThe client gets `%s` with %d commands. The first is `%s`.",
			c.commands.SessionUpdate, len(c.commands.AvailableCommands), first)
		return errors.Join(err,
			expect("discriminator", c.commands.SessionUpdate, "available_commands_update"),
			expect("first command", string(first), `{"description":"Ask for a name, then greet it","input":{"hint":"no arguments"},"name":"greet"}`))
	})
	return "`SessionUpdate.AvailableCommandsUpdate` points to the first of these types.\n\n" + text, err
}

func capabilities(ctx context.Context) (string, error) {
	text := declaration(reflect.TypeFor[acp.AgentCapabilities](), reflect.TypeFor[acp.PromptCapabilities](),
		reflect.TypeFor[acp.McpCapabilities](), reflect.TypeFor[acp.SessionCapabilities]())
	_, err := withClient(ctx, func(c *client) error {
		got := c.initialized.AgentCapabilities
		encoded, err := json.Marshal(got)
		text += fmt.Sprintf("\nWith only `EmbeddedContext` set, the client gets `%s`.", encoded)
		return errors.Join(err, expect("embeddedContext", got.PromptCapabilities.EmbeddedContext, true), expect("loadSession", got.LoadSession, false))
	})
	return text, err
}

func protocolVersion(ctx context.Context) (string, error) {
	var answered acp.ProtocolVersion
	_, err := withClient(ctx, func(c *client) error {
		answered = c.initialized.ProtocolVersion
		return expect("protocol version", answered, 1)
	})
	return fmt.Sprintf("The constant is %d, and `initialize` is answered with %d.", acp.ProtocolVersionNumber, answered), err
}

func frameCap(ctx context.Context) (string, error) {
	const limit = 10 << 20
	atLimit, atErr := answersLineOf(ctx, limit)
	overLimit, overErr := answersLineOf(ctx, limit+1)
	outcome := map[bool]string{true: "answered", false: "the connection ends with no reply"}
	return fmt.Sprintf("| Bytes in the line, with its newline | Outcome |\n|---|---|\n| %d | %s |\n| %d | %s |", limit, outcome[atLimit], limit+1, outcome[overLimit]),
		errors.Join(atErr, overErr, expect("answered at the cap", atLimit, true), expect("answered over the cap", overLimit, false))
}

// answersLineOf sends an initialize padded to size bytes. Stdin stays open until the agent answers or leaves.
func answersLineOf(ctx context.Context, size int) (bool, error) {
	agent, err := startChild(ctx)
	if err != nil {
		return false, err
	}
	const request = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}` + "\n"
	_, err = io.WriteString(agent.stdin, strings.Repeat(" ", size-len(request))+request)
	if errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	replies := bufio.NewScanner(agent.stdout)
	answered := replies.Scan()
	if answered {
		err = errors.Join(err, expect("reply is a result", strings.Contains(replies.Text(), `"result"`), true))
	}
	return answered, errors.Join(err, replies.Err(), agent.stdin.Close(), agent.cmd.Wait())
}
