package workspace

import (
	"cmp"
	"path/filepath"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workflowfile"
)

// Config implements ports.Project. A broken file is BadUsage, with its diagnostics.
func (p *Project) Config() (workflow.Config, error) {
	w, root := p.workspace, p.Root()
	config := workflow.Config{Inputs: domain.Values{}, Agents: map[string]workflow.AgentDefinition{}}
	config.Path = absolute(p.dir, cmp.Or(w.configFlag, w.configPath, filepath.Join(root, projectDir, "config.yaml")))
	if w.configFlag == "" && w.configPath == "" {
		config.Path = cmp.Or(findYAML(filepath.Dir(config.Path), "config"), config.Path)
	}
	config.Exists = exists(config.Path)
	if !config.Exists && w.configFlag != "" {
		return config, domain.Errorf(domain.NotFound, "config file %s not found", config.Path)
	}
	if !config.Exists && w.configPath != "" {
		return config, domain.Errorf(domain.NotFound, "config file %s, which AWF_CONFIG_PATH names, not found", config.Path)
	}
	userConfig := findYAML(w.config, "config")
	for _, path := range []string{userConfig, filepath.Join(root, ".awf.yaml"), config.Path} {
		if !exists(path) {
			continue
		}
		file, err := readYAML(path)
		if err == nil {
			owner := ""
			if path != userConfig && strings.HasPrefix(path, strings.TrimSuffix(root, "/")+"/") {
				owner = root
			}
			problems := workflowfile.ReadConfig(file, owner, &config)
			if err = problems.Err(); err == nil {
				config.Warnings = append(config.Warnings, problems...)
				continue
			}
		}
		failure := domain.Classify(err, domain.SystemFault)
		if failure.Kind == domain.InvalidWorkflow {
			failure.Kind = domain.BadUsage
		}
		return config, failure
	}
	return config, nil
}
