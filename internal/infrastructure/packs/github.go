package packs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/httpclient"
	"awf/internal/ports"
	"awf/internal/text/display"
)

const (
	maxPages     = 50
	maxPageBytes = 32 << 20
)

// github is a client of GitHub's REST API.
type github struct {
	api, token string
}

// newGitHub returns a client with GITHUB_TOKEN, or else with the token that gh has for the API's host.
func newGitHub(ctx context.Context) github {
	g := github{api: strings.TrimRight(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/"), token: os.Getenv("GITHUB_TOKEN")}
	if api, err := url.Parse(g.api); err == nil && g.token == "" {
		printed, _ := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname="+strings.TrimPrefix(api.Host, "api.")).Output()
		g.token = string(printed) // Without gh, public packs still install.
	}
	g.token = strings.TrimSpace(g.token)
	return g
}

// get returns a successful response. The token goes only to addresses of the API.
func (g github) get(ctx context.Context, address, accept string) (*http.Response, error) {
	header := http.Header{"Accept": {accept}}
	if g.token != "" && strings.HasPrefix(address, g.api+"/") {
		header.Set("Authorization", "Bearer "+g.token)
	}
	response, err := httpclient.Send(ctx, http.MethodGet, address, header, "")
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	return nil, responseError(response)
}

func responseError(response *http.Response) error {
	var body struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // The status stands in for a missing message.
	status, header := response.StatusCode, response.Header
	reason := display.OneLine(cmp.Or(body.Message, http.StatusText(status)), 300)
	message := fmt.Sprintf("%s answered %d: %s", response.Request.URL.Host, status, reason)
	limited := status == http.StatusForbidden || status == http.StatusTooManyRequests
	wait, _ := strconv.Atoi(header.Get("Retry-After"))
	reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case limited && wait > 0:
		return fmt.Errorf("%s; try again in %s", message, display.Count(wait, "second"))
	case limited && header.Get("X-Ratelimit-Remaining") == "0":
		return fmt.Errorf("%s; the rate limit resets at %s, and is higher with GITHUB_TOKEN set",
			message, time.Unix(reset, 0).Format(time.RFC3339))
	case status == http.StatusTooManyRequests, limited && strings.Contains(body.Message, "rate limit"):
		return fmt.Errorf("%s; try again in a minute", message)
	case status == http.StatusUnauthorized:
		return domain.Errorf(domain.BadUsage, "%s; check GITHUB_TOKEN, or run `gh auth login`", message)
	case status == http.StatusNotFound:
		return domain.Errorf(domain.NotFound, "%s; a private repository needs GITHUB_TOKEN or `gh auth login`", message)
	}
	return fmt.Errorf("%s", message)
}

// pages returns all pages of a listing.
func pages[Page any](ctx context.Context, g github, path string) ([]Page, error) {
	var all []Page
	for address := g.api + path; address != ""; {
		if len(all) == maxPages {
			return nil, fmt.Errorf("GitHub's answer has more than %d pages", maxPages)
		}
		response, err := g.get(ctx, address, "application/vnd.github+json")
		if err != nil {
			return nil, err
		}
		var page Page
		err = json.NewDecoder(io.LimitReader(response.Body, maxPageBytes)).Decode(&page)
		response.Body.Close()
		if err != nil {
			return nil, fmt.Errorf("cannot read GitHub's answer: %w", err)
		}
		all, address = append(all, page), nextPage(response.Header)
	}
	return all, nil
}

func nextPage(header http.Header) string {
	for link := range strings.SplitSeq(header.Get("Link"), "<") {
		if address, parameters, _ := strings.Cut(link, ">"); strings.Contains(parameters, `rel="next"`) {
			return address
		}
	}
	return ""
}

// Search returns the repositories with the topic awf-workflow that match words, the most starred first.
func Search(ctx context.Context, words []string) ([]ports.PublishedPack, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	query := url.Values{"q": {strings.Join(append([]string{"topic:awf-workflow"}, words...), " ")}, "sort": {"stars"}, "per_page": {"100"}}
	results, err := pages[struct{ Items []ports.PublishedPack }](ctx, newGitHub(ctx), "/search/repositories?"+query.Encode())
	found := []ports.PublishedPack{}
	for _, page := range results {
		found = append(found, page.Items...)
	}
	return found, err
}
