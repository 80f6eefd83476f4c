package operations

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/httpclient"
)

const (
	maxBody        = run.MaxOutput
	requestTimeout = 30 * time.Second
)

type answer struct {
	status int
	header http.Header
	body   string
}

// exchange sends a request and reads the answer within a time limit.
func exchange(ctx context.Context, limit time.Duration, method, address string, header http.Header, body string) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, domain.Errorf(domain.TimedOut, "no answer within %s", limit))
	defer cancel()
	response, err := httpclient.Send(ctx, method, address, header, body)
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
