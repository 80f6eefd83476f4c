// Package editors adds awf to the settings of editors.
package editors

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/tailscale/hujson"
)

// Editor is an editor that can start awf as an agent.
type Editor struct {
	Name string
	// File is its settings file. It is empty if the settings are code, which awf does not edit.
	File string
	// Next says how to reach awf once it is set up.
	Next string
	// key is awf's name under agent_servers.
	key string
	// template is awf's entry there, or the whole code if File is empty. %s stands for awf's quoted path.
	template string
}

const neovimTemplate = `require("codecompanion").setup({
  adapters = {
    acp = {
      awf = function()
        -- This preset is a plain one, without a login step.
        return require("codecompanion.adapters").extend("auggie_cli", {
          name = "awf",
          formatted_name = "AWF",
          commands = { default = { %s, "acp", "serve" } },
        })
      end,
    },
  },
  interactions = { chat = { adapter = "awf" } },
})
`

const emacsTemplate = `(with-eval-after-load 'agent-shell
  ;; These three settings hold for all agents.
  ;; Keep the cursor's line out of a command's inputs.
  (setq agent-shell-context-sources nil)
  ;; Show a step's output as it comes.
  (setq agent-shell-tool-use-expand-by-default t)
  ;; Show all of a thread that is opened again.
  (setq agent-shell-session-restore-verbosity 'full)
  (add-to-list 'agent-shell-agent-configs
               (agent-shell-make-agent-config
                :identifier 'awf
                :buffer-name "AWF"
                :mode-line-name "AWF"
                :shell-prompt "AWF> "
                :shell-prompt-regexp "AWF> "
                :client-maker (lambda (buffer)
                                (acp-make-client :command %s
                                                 :command-params '("acp" "serve")
                                                 :context-buffer buffer)))))
`

// All returns the editors. One that is installed in several ways is listed once for each settings file.
func All() []Editor {
	home, _ := os.UserHomeDir()
	const launch = `"command": %s, "args": ["acp", "serve"], "env": {}}`
	var all []Editor
	for _, dir := range zedDirs(home) {
		all = append(all, Editor{
			Name: "zed", File: filepath.Join(dir, "settings.json"), key: "awf", template: `{"type": "custom", ` + launch,
			Next: "In Zed's agent panel, press + and choose awf. Then type / to see the workflows.",
		})
	}
	return append(all,
		Editor{
			Name: "jetbrains", File: filepath.Join(home, ".jetbrains", "acp.json"), key: "AWF", template: "{" + launch,
			Next: "In AI Chat, choose the agent AWF. Then type / to see the workflows.",
		},
		Editor{
			Name: "neovim", template: neovimTemplate,
			Next: `Merge this into the set-up of CodeCompanion.nvim, and open :CodeCompanionChat. Then type \ to see the workflows.`,
		},
		Editor{
			Name: "emacs", template: emacsTemplate,
			Next: "Add this to your init file. Then run M-x agent-shell, and pick AWF.",
		},
	)
}

// zedDirs returns the directories from which Zed reads its settings. The Flatpak has one of its own.
func zedDirs(home string) []string {
	config := filepath.Join(home, ".config")
	if runtime.GOOS == "linux" {
		config = cmp.Or(os.Getenv("XDG_CONFIG_HOME"), config)
	}
	native, flatpak := filepath.Join(config, "zed"), filepath.Join(home, ".var", "app", "dev.zed.Zed")
	if _, err := os.Stat(flatpak); err != nil {
		return []string{native}
	}
	dirs := []string{filepath.Join(flatpak, "config", "zed")}
	if _, err := os.Stat(native); err == nil && native != dirs[0] {
		dirs = append(dirs, native)
	}
	return dirs
}

// Program returns the absolute path of awf, because an editor's PATH often differs from the shell's.
// It prefers a link on PATH to the file behind it, since the link stays valid after an upgrade.
func Program() (string, error) {
	self, err := os.Executable()
	if onPath, err := exec.LookPath("awf"); err == nil {
		selfInfo, _ := os.Stat(self)
		if pathInfo, _ := os.Stat(onPath); os.SameFile(selfInfo, pathInfo) {
			return onPath, nil
		}
	}
	return self, err
}

func quote(text string) string { return string(hujson.String(text)) }

// entry returns awf's member of agent_servers.
func (e Editor) entry(program string) string {
	return fmt.Sprintf("%q: "+e.template, e.key, quote(program))
}

// Snippet returns the settings that start program.
func (e Editor) Snippet(program string) string {
	if e.File == "" {
		return fmt.Sprintf(e.template, quote(program))
	}
	return "{\n  \"agent_servers\": {\n    " + e.entry(program) + "\n  }\n}\n"
}
