package engine

import (
	"fmt"
	"html"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (f *frame) systemPrompt(agent *workflow.Agent) (string, error) {
	own, err := f.text(agent.SystemPrompt)
	if err != nil {
		return "", err
	}
	name, err := f.text(agent.Role)
	name = strings.TrimSpace(name)
	if name == "" || err != nil {
		return own, err
	}
	role, err := f.files.Role(name)
	if err != nil {
		return "", domain.Errorf(domain.KindOf(err), "%s: %v", agent.Role.Pos, err)
	}
	return strings.TrimSpace(strings.TrimSpace(role) + "\n\n" + own), nil
}

// agentPrompt returns the state's first message: its skills, then its prompt.
func (v *visit) agentPrompt(agent *workflow.Agent) (prompt string, err error) {
	template := agent.Prompt
	if agent.PromptFile.IsSet() {
		template, _, err = v.readOwnFile(agent.PromptFile)
		if err != nil {
			return "", err
		}
	}
	prompt, err = v.frame.text(template)
	if err != nil || strings.TrimSpace(prompt) == "" {
		return "", err
	}
	var skills strings.Builder
	for _, skill := range agent.Skills {
		folder, err := v.frame.files.Skill(skill)
		if err != nil {
			return "", domain.Errorf(domain.KindOf(err), "%s: %v", v.frame.scope.Workflow.Source.Path, err)
		}
		writeSkill(&skills, folder)
	}
	return skills.String() + prompt, nil
}

func writeSkill(to *strings.Builder, skill run.SkillFolder) {
	fmt.Fprintf(to, "<skill_content name=\"%s\">\n%s\n\nThis skill's directory is %s. Its relative paths start there.\n",
		html.EscapeString(skill.Name), strings.TrimSpace(skill.Text), skill.Dir)
	if len(skill.Files) > 0 {
		to.WriteString("\n<skill_resources>\n")
		for _, file := range skill.Files {
			fmt.Fprintf(to, "<file>%s</file>\n", html.EscapeString(file))
		}
		to.WriteString("</skill_resources>\n")
	}
	to.WriteString("</skill_content>\n\n")
}
