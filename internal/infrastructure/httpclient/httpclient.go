// Package httpclient sends the HTTP requests of operations, packs and model providers, and keeps their credentials from leaking.
package httpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxRedirects = 10

// Send makes one HTTP request. Headers that may hold a credential never follow a redirect to another
// server, and an error names only the host, as a password or token may be anywhere else in the address.
func Send(ctx context.Context, method, address string, header http.Header, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("the URL is not a valid http:// or https:// address")
	}
	request.Header = header.Clone()
	request.Header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "awf"))
	request.Host = header.Get("Host")
	response, err := (&http.Client{CheckRedirect: guardRedirect}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s %s: %w", method, request.URL.Host, failure.Err)
	}
	return response, err
}

// guardRedirect drops all but harmless headers once a redirect has changed the host or left HTTPS.
func guardRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	next.Header.Del("Referer")
	crossesOrigin := func(hop *http.Request) bool {
		return hop.URL.Host != next.URL.Host || hop.URL.Scheme == "https" && next.URL.Scheme != "https"
	}
	if slices.ContainsFunc(earlier, crossesOrigin) {
		for name := range next.Header {
			if !slices.Contains([]string{"Accept", "Content-Type", "Range", "User-Agent"}, name) {
				next.Header.Del(name)
			}
		}
	}
	return nil
}
