package workflowfile

import (
	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

func isolateKey() key[workflow.State] {
	return setter("isolate", oneOf[string]("worktree"), func(s *workflow.State, _ string) { s.Isolation.Worktree = true },
		"Work in a git worktree: one for each iteration or branch, or one for the whole state.")
}

func setupKey() key[workflow.State] {
	return field("setup", text(), func(s *workflow.State) *domain.Text { return &s.Isolation.Setup },
		"A command that runs once in each new worktree, such as npm ci.")
}

func mergeKey() key[workflow.State] {
	read := func(d *decoder, n *yaml.Node, s *workflow.State) { s.Isolation.KeepApart = !boolean().read(d, n) }
	return custom("merge", boolean().schema, read, "With false, a worktree's changes stay on a branch. Default true.")
}
