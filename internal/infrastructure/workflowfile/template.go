package workflowfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

const maxTemplateNesting = 16

// templates are the template files of one workflow.
type templates struct {
	files  map[string]workflow.File
	find   func(name string) (workflow.File, error)
	loaded map[string]*template
}

// template is a state with parameters. state is nil if the file is missing or broken.
type template struct {
	name       string
	parameters []parameter
	states     map[string]*yaml.Node
	state      *yaml.Node
	missing    error
}

type parameter struct {
	name         string
	required     bool
	defaultValue *yaml.Node
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{\s*\.?parameters\.([^\s{}]+)\s*\}\}`)
})

var templateKeys = sync.OnceValue(func() keys[template] {
	declaration := object("a parameter", keys[parameter]{
		field("name", plainString(), func(p *parameter) *string { return &p.name }, "").required(),
		field("required", boolean(), func(p *parameter) *bool { return &p.required }, ""),
		field("default", raw(), func(p *parameter) **yaml.Node { return &p.defaultValue }, ""),
		documented[parameter]("description", plainString(), ""),
		documented[parameter]("type", plainString(), ""),
	})
	return keys[template]{
		field("name", plainString(), func(t *template) *string { return &t.name }, ""),
		field("parameters", listOf(declaration), func(t *template) *[]parameter { return &t.parameters }, ""),
		field("states", mapOf(raw()), func(t *template) *map[string]*yaml.Node { return &t.states }, ""),
		documented[template]("description", plainString(), ""),
		documented[template]("version", plainString(), ""),
	}
})

// applyTemplate returns a state's definition with its template, if it has one, filled in.
// callers names the templates that led here. If the template cannot be used, complete is false.
func (d *decoder) applyTemplate(n *yaml.Node, callers []string) (applied *yaml.Node, complete bool) {
	if !isGiven(n, "use_template") {
		if parameters := lookup(n, "parameters"); parameters != nil {
			d.warnf(parameters, "parameters has no effect without use_template")
		}
		return n, true
	}
	use := lookup(n, "use_template")
	name := plainString().read(d, use)
	switch {
	case d.limitExceeded || name == "":
		return n, false
	case slices.Contains(callers, name):
		d.errorf(use, "template %q uses itself: %s > %s", name, strings.Join(callers, " > "), name)
		return n, false
	case len(callers) == maxTemplateNesting:
		d.exceedLimit(use, "templates nest deeper than the limit of %d", maxTemplateNesting)
		return n, false
	}
	t := d.template(name)
	if t.missing != nil {
		d.errorf(use, "%v", t.missing)
	}
	if t.state == nil || !d.chargeTree(use, t.state, 0) {
		return n, false
	}
	filled := d.fill(t.state, d.arguments(t, use, lookup(n, "parameters")))
	filled, complete = d.applyTemplate(filled, append(callers, name))
	if !complete || d.limitExceeded {
		return n, false
	}
	return d.withContent(n, overlay(n, filled)), true
}

func (d *decoder) template(name string) *template {
	if t := d.templates.loaded[name]; t != nil {
		return t
	}
	t := &template{}
	d.templates.loaded[name] = t
	file, known := d.templates.files[name]
	if !known {
		file, t.missing = d.templates.find(name)
		if t.missing != nil {
			return t
		}
	}
	if d.templates.files == nil {
		d.templates.files = map[string]workflow.File{}
	}
	d.templates.files[name] = file
	root := d.parse(&document{File: file})
	if root == nil {
		return t
	}
	templateKeys().read(d, root, t, "the template")
	for stateName, state := range entries(lookup(root, "states")) {
		if state.Kind == yaml.MappingNode && (t.state == nil || stateName.Value == name || stateName.Value == t.name) {
			t.state = state
		}
	}
	if t.state == nil {
		d.problems.Errorf(domain.Position{File: file.Path, Line: 1, Column: 1}, "template %q needs a state under \"states\"", name)
	}
	return t
}

// arguments returns the value of each parameter. One without a value is null.
func (d *decoder) arguments(t *template, use, given *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, p := range t.parameters {
		d.charge(use, nodeCost)
		values[p.name] = p.defaultValue
		if p.defaultValue == nil {
			values[p.name] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
			if p.required && lookup(given, p.name) == nil && !d.limitExceeded {
				d.errorf(use, "template %q needs the parameter %q", use.Value, p.name)
			}
		}
	}
	if given == nil || !d.expect(given, yaml.MappingNode, "a map of parameters") {
		return values
	}
	for name, value := range entries(given) {
		if values[name.Value] == nil {
			d.warnf(name, "template %q declares no parameter %q%s", use.Value, name.Value, d.suggestKey(name.Value, values))
		}
		if !isNull(value) {
			values[name.Value] = value
		}
	}
	return values
}

func (d *decoder) suggestKey(name string, values map[string]*yaml.Node) string {
	if len(d.problems) > nearest.MaxSuggestions {
		return ""
	}
	return nearest.Suggest(name, slices.Sorted(maps.Keys(values)))
}

// fill returns n with its placeholders replaced. One that is a whole value gives the parameter's own node, of any type.
func (d *decoder) fill(n *yaml.Node, values map[string]*yaml.Node) *yaml.Node {
	if n.Kind != yaml.ScalarNode {
		content := slices.Clone(n.Content)
		for i, child := range content {
			content[i] = d.fill(child, values)
		}
		return d.withContent(n, content)
	}
	if !strings.Contains(n.Value, "parameters.") {
		return n
	}
	filled := d.withContent(n, nil)
	whole := filled
	filled.Value = placeholder().ReplaceAllStringFunc(n.Value, func(written string) string {
		name := placeholder().FindStringSubmatch(written)[1]
		value := values[name]
		switch {
		case value == nil:
			d.problems.Errorf(d.text(n).At(strings.Index(n.Value, written)), "there is no parameter %q%s", name, d.suggestKey(name, values))
			return name
		case !d.chargeTree(n, value, 0):
		case written == n.Value && value.Line == 0:
			filled.Tag = value.Tag
		case written == n.Value:
			whole = value
		case value.Kind == yaml.ScalarNode:
			return value.Value
		default:
			return domain.Format(toValue(value, asWritten))
		}
		return ""
	})
	return whole
}

// withContent returns a copy of a node, in the same place, with other children.
func (d *decoder) withContent(n *yaml.Node, content []*yaml.Node) *yaml.Node {
	copied := *n
	copied.Content = content
	d.setOrigin(&copied, d.origin(n))
	return &copied
}

// overlay joins a state and its template. The template decides the type and the command, the state alone
// the routes and hooks, and for all other keys the state's own value wins.
func overlay(state, template *yaml.Node) (content []*yaml.Node) {
	typed := lookup(template, "type")
	hasWork := isGiven(template, "command") || isGiven(template, "script_file") ||
		typed != nil && !strings.EqualFold(typed.Value, string(workflow.StepType))
	taken := map[string]bool{}
	for name, value := range entries(state) {
		switch name.Value {
		case "use_template", "parameters":
			continue
		case "type":
			if typed != nil {
				continue
			}
		case "command", "script_file":
			if hasWork {
				continue
			}
		case "prompt", "prompt_file":
			taken["prompt"], taken["prompt_file"] = true, true
		}
		if !isNull(value) {
			taken[name.Value] = true
			content = append(content, name, value)
		}
	}
	for name, value := range entries(template) {
		switch name.Value {
		case "on_success", "on_failure", "on_complete", "transitions", "continue_on_error", "hooks", "pre_hook", "post_hook":
		default:
			if !taken[name.Value] {
				content = append(content, name, value)
			}
		}
	}
	return content
}
