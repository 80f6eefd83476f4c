package acp

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"awf/internal/domain/run"
)

// clientProfile says how a client differs from one that shows all that the protocol sends.
// The protocol has no capabilities for most of this, so clients are known by name.
type clientProfile struct {
	// terminals is set if it shows live output that comes through _meta. This one is a capability.
	terminals bool
	// forms is set if it has the capability elicitation.form.
	forms bool
	// foldsQuickTerminals is set if it folds a terminal whose tool call completes right after the terminal has appeared.
	// It leaves one open that appears with the completion.
	foldsQuickTerminals bool
	// choosesByKind is set if it, or its user, cannot tell two options of one kind apart.
	choosesByKind bool
	// buttons holds its own labels for the kinds of option that it offers, if it ignores the options' names.
	buttons map[run.OptionKind]string
	// hidesRequestContent is set if it shows only the title of a permission request.
	hidesRequestContent bool
	// hidesToolOutput is set if it shows only the title of a tool call.
	hidesToolOutput bool
	// cutsTitlesAtColon is set if it drops what follows the first colon of a tool call's title.
	cutsTitlesAtColon bool
	// showsMarkdownSource is set if a backslash escape stays visible.
	showsMarkdownSource bool
	// cancelsAfterReject is set if it sends session/cancel by itself after every reject_once answer.
	cancelsAfterReject bool
	// resendsStopped is set if it sends the messages of stopped turns again, before the next one.
	resendsStopped bool
	// separateContext, if set, turns the text of a prompt that the user has not just typed into context.
	separateContext func([]run.Block) []run.Block
}

// knownClients is keyed by clientInfo.name.
var knownClients = map[string]clientProfile{
	"zed": {foldsQuickTerminals: true},
	"CodeCompanion.nvim": {
		choosesByKind:       true,
		buttons:             map[run.OptionKind]string{run.AllowOnce: "Accept", run.AllowAlways: "Always accept", run.RejectOnce: "Reject"},
		hidesRequestContent: true,
		hidesToolOutput:     true,
		cutsTitlesAtColon:   true,
		showsMarkdownSource: true,
		resendsStopped:      true,
		separateContext:     keepLastMessage,
	},
	"agent-shell": {
		cancelsAfterReject: true,
		separateContext:    splitOffRegion,
	},
	"acpx": {
		choosesByKind:       true,
		buttons:             map[run.OptionKind]string{run.AllowOnce: "y", run.AllowAlways: "y", run.RejectOnce: "N", run.RejectAlways: "N"},
		hidesRequestContent: true,
		showsMarkdownSource: true,
	},
	// awf's own client may answer by a permission policy, which would pick the first value of an input.
	"awf": {choosesByKind: true},
}

// profileOf returns the profile of the client that sent these initialize params.
func profileOf(params initializeParams) *clientProfile {
	profile := knownClients[params.ClientInfo.Name]
	profile.terminals = params.ClientCapabilities.Meta.TerminalOutput
	profile.forms = params.ClientCapabilities.Elicitation.Form.Present
	return &profile
}

// titleSeparator stands between a step's name and the rest of a tool call's title.
func (c *clientProfile) titleSeparator() string {
	if c.cutsTitlesAtColon {
		return " · "
	}
	return ": "
}

// keepLastMessage serves CodeCompanion, whose last text block is the user's message. Before it come shared files,
// and the messages of turns that the user stopped. A stopped command is left out.
func keepLastMessage(blocks []run.Block) []run.Block {
	var kept []run.Block
	for i, block := range blocks {
		isEarlierText := isText(block) && slices.ContainsFunc(blocks[i+1:], isText)
		switch {
		case !isEarlierText:
			kept = append(kept, block)
		case !strings.HasPrefix(strings.TrimSpace(block.Text), "/"):
			kept = append(kept, contextBlock(block.Text))
		}
	}
	return kept
}

// splitOffRegion serves agent-shell, which appends the cursor's line or the region to the user's text,
// under a heading such as "greet.sh:2-2".
func splitOffRegion(blocks []run.Block) []run.Block {
	heading := regexp.MustCompile(`\n\n[^\n]+:\d+-\d+\n\n`)
	var split []run.Block
	for _, block := range blocks {
		at := heading.FindStringIndex(block.Text)
		if at == nil || strings.TrimSpace(block.Text[:at[0]]) == "" {
			split = append(split, block)
			continue
		}
		split = append(split, run.Block{Text: block.Text[:at[0]]}, contextBlock(strings.TrimSpace(block.Text[at[0]:])))
	}
	return split
}

func isText(block run.Block) bool { return block.Raw == nil }

// contextBlock returns text that agents get beside a prompt, and that is no part of the user's message.
func contextBlock(text string) run.Block {
	raw, _ := json.Marshal(textBlock{"text", text}) // It holds only strings.
	return run.Block{Raw: raw}
}
