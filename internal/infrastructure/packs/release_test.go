package packs

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"awf/internal/ports"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// publish serves releases over two pages, with their assets on another host, which must never see the token.
func publish(t *testing.T, token string) {
	files := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		version, name, _ := strings.Cut(r.URL.Path[2:], "/")
		data := pack(t, tools("", version))
		if name == "checksums.txt" {
			data = fmt.Appendf(nil, "00  other-tools.tar.gz\r\n%X *./tools.tar.gz\r\n", sha256.Sum256(data))
		} else if version == "0.1.0" {
			data = pack(t, tools("", "6.6.6"))
		}
		_, _ = w.Write(data)
	})
	t.Setenv("GITHUB_API_URL", serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, token, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if name, isAsset := strings.CutPrefix(r.URL.Path, "/assets"); isAsset {
			assert.Equal(t, "application/octet-stream", r.Header.Get("Accept"))
			http.Redirect(w, r, files+name, http.StatusFound)
			return
		}
		release := func(tag, more string) string {
			const asset = `{"name":"%[1]s","url":"http://%[2]s/assets/%[3]s/%[1]s","browser_download_url":"%[4]s/%[3]s/%[1]s"}`
			return fmt.Sprintf(`{"tag_name":%q,%s"assets":[%s,%s]}`, tag, more,
				fmt.Sprintf(asset, "checksums.txt", r.Host, tag, files), fmt.Sprintf(asset, "tools.tar.gz", r.Host, tag, files))
		}
		if r.FormValue("page") == "2" {
			w.Header().Set("Link", `<http://`+r.Host+r.URL.Path+`?page=1>; rel="prev"`)
			fmt.Fprintf(w, `[%s,%s,%s,{"tag_name":"v0.0.1"}]`, release("v1.10.0", ""), release("v1.0.0", ""), release("v0.1.0", ""))
			return
		}
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=2>; rel="next", <http://%[1]s/none>; rel="last"`, r.Host, r.URL.Path))
		fmt.Fprintf(w, "[%s,%s,%s]", release("v3.0.0", `"draft":true,`), release("v2.0.0-rc.1", `"prerelease":true,`), release("v1.9.0", ""))
	}))
	t.Setenv("GITHUB_TOKEN", token)
	t.Setenv("PATH", t.TempDir())
}

func TestAReleaseIsInstalledAndUpdatedToTheHighestStableOne(t *testing.T) {
	for _, token := range []string{"", "made-up"} {
		m := newManager(t)
		publish(t, token)
		done, err := m.Install(t.Context(), "acme/awf-workflow-tools@1.0.0", false, false)
		require.NoError(t, err)
		assert.Equal(t, ports.InstalledPack{Name: "tools", Version: "1.0.0", Source: "acme/awf-workflow-tools", Dir: m.Project.PackDir("tools", false), Changed: true}, done)
		for _, changes := range []bool{true, false} {
			done, err = m.Update(t.Context(), installedPack(t, m))
			require.NoError(t, err)
			assert.Equal(t, changes, done.Changed)
			assert.Equal(t, "1.10.0", installedPack(t, m).Manifest.Version)
		}
		for from, want := range map[string]string{
			"acme/tools@v0.1.0": "but checksums.txt says", "acme/tools@0.0.1": "must have a .tar.gz and a checksums.txt",
			"acme/tools@3.0.0": "name one of v2.0.0-rc.1, v1.9.0", "acme/other": `must name the pack "other", not "tools"`,
		} {
			_, err = m.Install(t.Context(), from, false, true)
			assert.ErrorContains(t, err, want)
			assert.Equal(t, "1.10.0", installedPack(t, m).Manifest.Version)
		}
	}
}

func TestGhIsAskedForTheTokenOfTheAPIsHost(t *testing.T) {
	publish(t, "from-gh")
	t.Setenv("GITHUB_TOKEN", "")
	script := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = 'auth token --hostname=%s' ] && echo from-gh\n", strings.TrimPrefix(os.Getenv("GITHUB_API_URL"), "http://"))
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), "gh"), []byte(script), 0o700))
	done, err := newManager(t).Install(t.Context(), "acme/tools", false, false)
	require.NoError(t, err)
	assert.Equal(t, "1.10.0", done.Version)
}

func TestANextPageOnAnotherHostGetsNoToken(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"items":[{"full_name":"o/b","description":%q}]}`, r.Header.Get("Authorization"))
	})
	t.Setenv("GITHUB_TOKEN", "made-up")
	t.Setenv("GITHUB_API_URL", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+other+`/2>; rel="next"`)
		fmt.Fprint(w, `{"items":[]}`)
	}))
	found, err := Search(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []ports.PublishedPack{{Name: "o/b"}}, found)
}

func TestARejectionSaysWhatToDo(t *testing.T) {
	t.Setenv("GITHUB_TOKEN", "made-up")
	for want, c := range map[string]struct {
		status  int
		header  http.Header
		message string
	}{
		"resets at 2030-03-1": {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1900000000"}}, "API rate limit exceeded"},
		"again in 42 seconds": {429, http.Header{"Retry-After": {"42"}}, ""},
		"again in a minute":   {403, nil, "You have exceeded a secondary rate limit"},
		"check GITHUB_TOKEN":  {401, nil, "Bad credentials"},
		"private repository":  {404, nil, "Not Found"},
		"500: Internal":       {500, nil, ""},
	} {
		t.Setenv("GITHUB_API_URL", serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range c.header {
				w.Header()[name] = values
			}
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"message":%q}`, c.message)
		}))
		_, err := Search(t.Context(), nil)
		assert.ErrorContains(t, err, want)
	}
}
