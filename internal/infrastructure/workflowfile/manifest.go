package workflowfile

import (
	"slices"
	"strings"

	"deps.dev/util/semver"
	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Manifest is a pack's manifest.yaml.
type Manifest struct {
	Name    string
	Version string
	// AWFVersion is a SemVer constraint.
	AWFVersion  string
	Workflows   []string
	Description string
	Author      string
	License     string
	// Plugins maps the plugins that the pack asks for to their constraints.
	Plugins map[string]string
}

// satisfies tests a version against a range as npm writes them, in which a comma may stand for a space and != excludes.
func satisfies(constraint, version string) (bool, error) {
	allowed := false
	for alternative := range strings.SplitSeq(strings.ReplaceAll(constraint, ",", " "), "||") {
		terms := strings.Split(alternative, "!=")
		excluded := false
		for _, term := range terms[1:] {
			exception, rest, _ := strings.Cut(strings.TrimSpace(term), " ")
			matches, err := satisfies(exception, version)
			if err != nil {
				return false, err
			}
			excluded, terms[0] = excluded || matches, terms[0]+" "+rest
		}
		parsed, err := semver.NPM.ParseConstraint(terms[0])
		if err != nil {
			return false, err
		}
		allowed = allowed || parsed.Match(version) && !excluded
	}
	return allowed, nil
}

// Allows reports whether the pack works with a version of awf. A build between releases counts as its release.
func (m Manifest) Allows(version string) bool {
	release, _, _ := strings.Cut(version, "-")
	allowed, _ := satisfies(m.AWFVersion, release) // ReadManifest has checked the constraint.
	return allowed
}

// IsPackName reports whether a pack can have this name.
func IsPackName(name string) bool {
	return isSlug(name) && !slices.Contains([]string{"env", "global", "local"}, name)
}

func isSlug(name string) bool {
	return name != "" && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// ReadManifest reads and checks a manifest. Keys that it does not know are left to other tools.
func ReadManifest(file workflow.File) (Manifest, domain.Diagnostics) {
	var manifest Manifest
	d := newDecoder(file)
	if root := d.parse(d.main); root != nil && d.expect(root, yaml.MappingNode, "a map for the manifest") {
		defined := manifestKeys()
		defined.readKnown(d, root, &manifest, ignore)
		for _, name := range defined.missing(root) {
			d.errorf(root, "the manifest needs %q", name)
		}
	}
	return manifest, d.sortedProblems()
}

func manifestKeys() keys[Manifest] {
	const slug = "lower-case letters, digits and hyphens, starting with a letter"
	version := validated("a version such as 1.2.0", func(text string) bool {
		parsed, err := semver.NPM.Parse(text)
		return err == nil && !parsed.IsWildcard()
	})
	constraint := validated("a constraint such as >=0.6.0", func(text string) bool {
		_, err := satisfies(text, "1.0.0")
		return err == nil && text != ""
	})
	workflows := transformed(listOf(validated("a name of "+slug, isSlug)), func(d *decoder, n *yaml.Node, names []string) []string {
		if n.Kind == yaml.SequenceNode && len(names) == 0 {
			d.errorf(n, "a pack needs at least one workflow")
		}
		return names
	})
	return keys[Manifest]{
		field("name", validated("a name of "+slug+", and not env, global or local", IsPackName),
			func(m *Manifest) *string { return &m.Name }, "").required(),
		field("version", version, func(m *Manifest) *string { return &m.Version }, "").required(),
		field("awf_version", constraint, func(m *Manifest) *string { return &m.AWFVersion }, "").required(),
		field("workflows", workflows, func(m *Manifest) *[]string { return &m.Workflows }, "").required(),
		field("description", plainString(), func(m *Manifest) *string { return &m.Description }, ""),
		field("author", plainString(), func(m *Manifest) *string { return &m.Author }, ""),
		field("license", plainString(), func(m *Manifest) *string { return &m.License }, ""),
		field("plugins", mapOf(plainString()), func(m *Manifest) *map[string]string { return &m.Plugins }, ""),
	}
}

func validated(expected string, valid func(string) bool) shape[string] {
	return shape[string]{func(d *decoder, n *yaml.Node) string {
		if !valid(n.Value) {
			d.mismatch(n, expected)
		}
		return n.Value
	}, ofType("string")}
}
