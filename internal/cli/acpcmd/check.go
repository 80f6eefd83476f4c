package acpcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/tools/check"
	"awf/internal/text/display"
)

func newCheck(env Env) *cobra.Command {
	cmd := &cobra.Command{Use: "check [URL | -- COMMAND…]", Short: "Test an agent against the protocol, and against what editors need"}
	agent := addTarget(cmd, env)
	var suite check.Suite
	cmd.Flags().StringVar(&suite.Prompt, "prompt", "Reply with the single word ok.",
		"`text` of the first turn; one that calls a tool tests more")
	cmd.Flags().StringVar(&suite.SlowPrompt, "slow-prompt", "Count from 1 to 1000 in words.",
		"`text` of the turn that is cancelled after the pause")
	cmd.Flags().StringVar((*string)(&suite.Policy), "permissions", "deny",
		"`policy` for permission requests; what it does not allow is rejected")
	cmd.Flags().DurationVar(&suite.Timeout, "timeout", 30*time.Second, "how long an answer, or the exit, may take")
	cmd.Flags().DurationVar(&suite.Pause, "pause", time.Second, "how long to listen for late frames, and to wait before the cancel")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := checkPolicy(string(suite.Policy)); err != nil {
			return err
		}
		suite.Open = func() (io.ReadWriteCloser, func(), error) { return agent.connect(cmd, args) }
		suite.Secrets = newMasker(env).Secrets
		if suite.Dir, err = os.Getwd(); err != nil {
			return err
		}
		findings, err := suite.Run(cmd.Context())
		for _, finding := range findings {
			if finding.Status == "fail" {
				err = &ExitError{Status: domain.ExitFailed}
			}
			if env.Format() != "json" {
				summary := fmt.Sprintf("%s  %-22s  needed by %-8s  %s", finding.Status, finding.Check, finding.NeededBy, finding.Detail)
				lines := append([]string{strings.TrimSpace(summary)}, finding.Frames...)
				fmt.Println(display.Literal(strings.Join(lines, "\n      ")))
			}
		}
		if findings != nil && env.Format() == "json" {
			return errors.Join(err, json.NewEncoder(os.Stdout).Encode(findings))
		}
		return err
	}
	return cmd
}
