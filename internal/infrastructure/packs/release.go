package packs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
	"awf/internal/text/display"
)

type release struct {
	Tag               string `json:"tag_name"`
	Draft, Prerelease bool
	Assets            []asset
}

type asset struct {
	Name      string
	APIURL    string `json:"url"`
	PublicURL string `json:"browser_download_url"`
}

// newer reports whether both are versions, and a is the higher one.
func newer(a, b string) bool {
	first, badFirst := semver.NPM.Parse(a)
	second, badSecond := semver.NPM.Parse(b)
	return badFirst == nil && badSecond == nil && first.Compare(second) > 0
}

// release returns the release of a version, or else the highest stable one.
func (g github) release(ctx context.Context, repository, version string) (release, error) {
	listing, err := pages[[]release](ctx, g, "/repos/"+repository+"/releases?per_page=100")
	if err != nil {
		return release{}, err
	}
	var best release
	var tags []string
	for _, r := range slices.Concat(listing...) {
		if r.Draft {
			continue
		}
		tags = append(tags, r.Tag)
		if version != "" && strings.TrimPrefix(r.Tag, "v") == strings.TrimPrefix(version, "v") {
			return r, nil
		}
		if version == "" && !r.Prerelease && (best.Tag == "" || newer(r.Tag, best.Tag)) {
			best = r
		}
	}
	switch {
	case len(tags) == 0:
		return best, domain.Errorf(domain.NotFound, "the repository has no release; its git URL installs it without one")
	case best.Tag == "":
		return best, domain.Errorf(domain.NotFound, "no release matches; name one of %s", display.OneLine(strings.Join(tags, ", "), 200))
	}
	return best, nil
}

// save downloads an asset. Only the API serves those of a private repository.
func (g github) save(ctx context.Context, a asset, to io.Writer, limit int64) error {
	address := a.PublicURL
	if g.token != "" && a.APIURL != "" {
		address = a.APIURL
	}
	response, err := g.get(ctx, address, "application/octet-stream")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	n, err := io.Copy(to, io.LimitReader(response.Body, limit+1))
	if n > limit {
		return usageErrorf("%q is larger than %d MiB", a.Name, limit>>20)
	}
	return err
}

// download fills file with a release's archive, checks it against checksums.txt, and rewinds it.
func (g github) download(ctx context.Context, r release, file *os.File) error {
	archive := slices.IndexFunc(r.Assets, func(a asset) bool { return strings.HasSuffix(a.Name, ".tar.gz") })
	checksums := slices.IndexFunc(r.Assets, func(a asset) bool { return a.Name == "checksums.txt" })
	if archive < 0 || checksums < 0 {
		return usageErrorf("release %q must have a .tar.gz and a checksums.txt among its assets", r.Tag)
	}
	var listed strings.Builder
	if err := g.save(ctx, r.Assets[checksums], &listed, 1<<20); err != nil {
		return err
	}
	name, hash := r.Assets[archive].Name, sha256.New()
	want := checksumOf(name, listed.String())
	if want == "" {
		return usageErrorf("checksums.txt does not list %q", name)
	}
	if err := g.save(ctx, r.Assets[archive], io.MultiWriter(file, hash), maxBytes); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, want) {
		return usageErrorf("the checksum of %q is %s, but checksums.txt says %q", name, got, want)
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}

// checksumOf reads the output of sha256sum, in which a name may follow a star or a directory.
func checksumOf(name, listing string) string {
	for line := range strings.Lines(workspace.Decode(listing)) {
		sum, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasSuffix("/"+strings.TrimLeft(file, " *"), "/"+name) {
			return sum
		}
	}
	return ""
}
