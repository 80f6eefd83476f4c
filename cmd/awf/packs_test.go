package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
)

func init() { programs["github-server"] = githubServer }

// githubServer serves one release with the files in assets/, and two pages of search results. It writes its address to github.url.
func githubServer() {
	routes := http.NewServeMux()
	routes.Handle("/assets/", http.FileServer(http.Dir(".")))
	routes.HandleFunc("/repos/acme/awf-workflow-one/releases", func(w http.ResponseWriter, r *http.Request) {
		const asset = `{"name": %q, "url": "http://%s/assets/%[1]s"}`
		fmt.Fprintf(w, `[{"tag_name": "v1.0.0", "assets": [%s, %s]}]`, fmt.Sprintf(asset, "one.tar.gz", r.Host), fmt.Sprintf(asset, "checksums.txt", r.Host))
	})
	routes.HandleFunc("/repos/acme/slow/releases", func(_ http.ResponseWriter, r *http.Request) {
		_ = os.WriteFile("asked", nil, 0o600)
		<-r.Context().Done()
	})
	routes.HandleFunc("/search/repositories", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("q") == "topic:awf-workflow a&b c" {
			w.Header().Set("Link", `<http://`+r.Host+`/next>; rel="next"`)
			fmt.Fprint(w, `{"items": [{"full_name": "o/a", "stargazers_count": 12, "description": "\u001b[31mred\nline"}]}`)
		}
	})
	routes.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"items": [{"full_name": "o/b", "stargazers_count": 1, "description": "B"}]}`)
	})
	if err := os.WriteFile("github.url", fmt.Appendln(nil, httptest.NewServer(routes).URL), 0o600); err != nil {
		log.Fatal(err)
	}
	select {}
}
