package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"
)

const repository = "../.."

// runAwf runs the binary in dir, with a home of its own and no other program to find.
func runAwf(t *testing.T, dir string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), "awf", args...)
	command.Dir, command.Env = dir, baseEnvironment(t.TempDir(), t.TempDir())
	output, err := command.CombinedOutput()
	return string(output), err
}

// forEachPage runs check on the README and each page of the manual, with a function that returns its code blocks in some languages.
func forEachPage(t *testing.T, check func(t *testing.T, blocks func(languages ...string) []string)) {
	fence := regexp.MustCompile("(?ms)^( *)```(\\w*)[^\n]*\n(.*?)^ *```$")
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "examples/README.md"} {
		pages, err := fs.Glob(os.DirFS(repository), pattern)
		require.NoError(t, err)
		for _, page := range pages {
			text, err := os.ReadFile(filepath.Join(repository, page))
			require.NoError(t, err)
			t.Run(page, func(t *testing.T) {
				check(t, func(languages ...string) (found []string) {
					for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
						if slices.Contains(languages, match[2]) {
							found = append(found, strings.ReplaceAll("\n"+match[3], "\n"+match[1], "\n")[1:])
						}
					}
					return found
				})
			})
		}
	}
}

func TestExamplesAreValid(t *testing.T) {
	projects := 0
	require.NoError(t, filepath.WalkDir(filepath.Join(repository, "examples"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".awf" {
			projects++
			output, err := runAwf(t, filepath.Dir(path), "validate", "--strict")
			assert.NoError(t, err, "%s:\n%s", path, output)
		}
		return err
	}))
	assert.Positive(t, projects)
}

// packWorkflow matches a block whose first line names a workflow file outside .awf.
var packWorkflow = regexp.MustCompile(`\A# \w+/workflows/`)

// The blocks of one page make a project, so a workflow may use the page's other workflows, templates and agents.
func TestYAMLInDocsIsValid(t *testing.T) {
	forEachPage(t, func(t *testing.T, blocks func(...string) []string) {
		project := t.TempDir()
		save := func(path, text string) {
			path = filepath.Join(project, ".awf", path)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
		var workflows []string
		for _, block := range blocks("yaml", "yml") {
			var node yaml.Node
			require.NoError(t, yaml.Unmarshal([]byte(block), &node), block)
			has := func(key string) bool { return strings.Contains("\n"+block, "\n"+key+":") }
			switch name := regexp.MustCompile(`\A(?:#.*\n)*name: *(\S+)`).FindStringSubmatch(block); {
			case has("agents"):
				save("config.yaml", block)
			case packWorkflow.MatchString(block):
				// It needs the other files of its pack, so a script test installs and runs it.
			case name == nil && has("steps"):
				workflows = append(workflows, block)
			case name == nil || has("awf_version"):
			case has("parameters"):
				save("templates/"+name[1]+".yaml", block)
			default:
				save("workflows/"+name[1]+".yaml", block)
				workflows = append(workflows, block)
			}
		}
		for _, block := range workflows {
			save("workflows/example-under-test.yaml", block)
			output, err := runAwf(t, project, "validate", "--strict", "example-under-test")
			assert.NoError(t, err, "%s\n%s", block, output)
		}
	})
}

func TestCommandLinesInDocsExist(t *testing.T) {
	help := helpTexts{}
	lines := 0
	forEachPage(t, func(t *testing.T, blocks func(...string) []string) {
		scripts := blocks("sh", "bash", "shell")
		for _, typed := range regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)`).FindAllStringSubmatch(strings.Join(blocks("console", "text"), ""), -1) {
			scripts = append(scripts, typed[1])
		}
		for _, script := range scripts {
			file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
			require.NoError(t, err, script)
			for node := range syntax.Preorder(file) {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && filepath.Base(call.Args[0].Lit()) == "awf" {
					lines++
					assert.Empty(t, help.unknownWord(t, call.Args[1:]), script[call.Pos().Offset():call.End().Offset()])
				}
			}
		}
	})
	assert.Positive(t, lines)
}

func TestUnknownCommandsAndFlagsAreNoticed(t *testing.T) {
	help := helpTexts{}
	for line, want := range map[string]string{
		"awf runn x": "runn", "awf workflow instal x": "instal", "awf run x --dry": "--dry", "awf list -i a=b": "-i",
		"awf -f json wf list": "", "awf run x --input=a=b -o streaming -- --other": "",
	} {
		file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		require.NoError(t, err)
		assert.Equal(t, want, help.unknownWord(t, file.Stmts[0].Cmd.(*syntax.CallExpr).Args[1:]), line)
	}
}

// helpTexts holds the help of each command that was asked about, and "" for one that does not exist.
type helpTexts map[string]string

func (h helpTexts) of(t *testing.T, command string) string {
	if _, known := h[command]; !known {
		text, err := runAwf(t, t.TempDir(), append(strings.Fields(command), "--help")...)
		if h[command] = text; err != nil {
			h[command] = ""
		}
	}
	return h[command]
}

// unknownWord returns the first of awf's arguments that should name a command or a flag, and does not.
func (h helpTexts) unknownWord(t *testing.T, args []*syntax.Word) string {
	command := ""
	for i := 0; i < len(args) && args[i].Lit() != "--"; i++ {
		literal, ok := args[i].Parts[0].(*syntax.Lit)
		if !ok {
			continue
		}
		word, _, joined := strings.Cut(literal.Value, "=")
		switch help := h.of(t, command); {
		case strings.HasPrefix(word, "-") && word != "-":
			flag := regexp.MustCompile(`(?m)^ +(?:-\w, )?` + regexp.QuoteMeta(word) + `(?:, --\S+)?( \S+)?  `).FindStringSubmatch(help)
			if flag == nil {
				return word
			} else if flag[1] != "" && !strings.Contains(flag[1], "[=") && !joined {
				i++
			}
		case strings.Contains(help, " [command]\n"):
			if command += " " + word; h.of(t, command) == "" || h.of(t, command) == help {
				return word
			}
		}
	}
	return ""
}
