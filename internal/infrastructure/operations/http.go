package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

const (
	maxBody        = run.MaxOutput
	maxRedirects   = 10
	requestTimeout = 30 * time.Second
)

// Send makes one HTTP request, for all of awf. Headers that may hold a credential never follow a redirect to another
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

func guardRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	next.Header.Del("Referer")
	leaves := func(hop *http.Request) bool {
		return hop.URL.Host != next.URL.Host || hop.URL.Scheme == "https" && next.URL.Scheme != "https"
	}
	if slices.ContainsFunc(earlier, leaves) {
		for name := range next.Header {
			if !slices.Contains([]string{"Accept", "Content-Type", "Range", "User-Agent"}, name) {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

type answer struct {
	status int
	header http.Header
	body   string
}

// exchange sends a request and reads the answer within a time limit.
func exchange(ctx context.Context, limit time.Duration, method, address string, header http.Header, body string) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, domain.Errorf(domain.TimedOut, "no answer within %s", limit))
	defer cancel()
	response, err := Send(ctx, method, address, header, body)
	if err != nil {
		return answer{}, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return answer{}, fmt.Errorf("reading the answer: %w", cmp.Or(context.Cause(ctx), err))
	}
	if len(data) > maxBody {
		return answer{}, fmt.Errorf("the body of the answer is larger than the limit of %d MiB; download it to a file in a step", maxBody>>20)
	}
	return answer{status: response.StatusCode, header: response.Header, body: string(data)}, nil
}

func (c call) httpRequest(ctx context.Context) (domain.Values, error) {
	header := http.Header{}
	body, isText := c.Inputs["body"].(string)
	if !isText && c.Inputs["body"] != nil {
		body = domain.Format(c.Inputs["body"])
		header.Set("Content-Type", "application/json")
	}
	for name, value := range input[map[string]domain.Value](c, "headers") {
		if value != nil {
			header.Set(name, trimmed(value)) // net/http refuses a line break inside a name or value.
		}
	}
	limit := cmp.Or(input[time.Duration](c, "timeout"), requestTimeout)
	got, err := exchange(ctx, limit, input[string](c, "method"), input[string](c, "url"), header, body)
	if err != nil {
		return nil, err
	}
	headers := map[string]domain.Value{}
	for name, values := range got.header {
		headers[name] = strings.Join(values, ", ")
	}
	isListed := slices.Contains(input[[]string](c, "retryable_status_codes"), strconv.Itoa(got.status))
	if isListed || c.StatusUnread && got.status >= http.StatusBadRequest {
		err = fmt.Errorf("the server answered %d %s", got.status, http.StatusText(got.status))
	}
	// A body is never cut. body_truncated is there for the workflows that test it.
	return domain.Values{"status_code": got.status, "body": got.body, "body_truncated": false, "headers": headers}, err
}
