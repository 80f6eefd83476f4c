package cli

import (
	"strings"

	"awf/internal/ports"
	"awf/internal/text/display"
)

const maxReadme = 64 << 10

// packDetails is the result of awf workflow info.
type packDetails struct {
	ports.Pack
	Readme string `json:"readme,omitempty"`
}

func packStatus(pack ports.Pack) string {
	switch {
	case !pack.Enabled:
		return "disabled"
	case pack.Problem != "":
		return "broken"
	}
	return "enabled"
}

func (a *app) listPacks() {
	found := a.packs().List()
	own := ports.Pack{Name: "(local)", Enabled: true, Scope: "local"}
	for _, listing := range a.catalog().List() {
		if listing.Origin == "local" {
			own.Workflows = append(own.Workflows, listing.Ref)
		}
	}
	if len(own.Workflows) > 0 && a.format != "quiet" {
		found = append(found, own)
	}
	const empty = "No packs are installed. awf workflow search finds some."
	printList(a, found, empty, "NAME\tVERSION\tSCOPE\tSTATUS\tWORKFLOWS", func(p ports.Pack) []string {
		return []string{p.Name, p.Version, p.Scope, packStatus(p), strings.Join(p.Workflows, ", ")}
	})
}

func (a *app) printPack(pack ports.Pack) error {
	p := packDetails{Pack: pack, Readme: display.Head(a.packs().Readme(pack, maxReadme+1), maxReadme)}
	fields := []field{
		{"Name:", p.Name}, {"Version:", p.Version}, {"Description:", p.Description}, {"Author:", p.Author}, {"License:", p.License},
		{"Needs awf:", p.AWFVersion}, {"Workflows:", strings.Join(p.Workflows, ", ")}, {"Source:", p.Source}, {"Path:", p.Dir},
		{"Status:", packStatus(pack)}, {"Problem:", p.Problem},
	}
	for i, f := range fields {
		fields[i].value = display.OneLine(f.value, maxReadme)
	}
	printResult(a, p, p.Name, strings.TrimSpace(aligned(fields)+"\n"+strings.TrimSpace(p.Readme)))
	return nil
}
