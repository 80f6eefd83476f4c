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

type httpResponse struct {
	status int
	header http.Header
	body   string
}

// fetch sends a request and reads the answer within a time limit.
func fetch(ctx context.Context, limit time.Duration, method, address string, header http.Header, body string) (httpResponse, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, domain.Errorf(domain.TimedOut, "no answer within %s", limit))
	defer cancel()
	response, err := httpclient.Send(ctx, method, address, header, body)
	if err != nil {
		return httpResponse{}, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return httpResponse{}, fmt.Errorf("reading the answer: %w", cmp.Or(context.Cause(ctx), err))
	}
	if len(data) > maxBody {
		return httpResponse{}, fmt.Errorf(
			"the body of the answer is larger than the limit of %d MiB; download it to a file in a step", maxBody>>20)
	}
	return httpResponse{status: response.StatusCode, header: response.Header, body: string(data)}, nil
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
	reply, err := fetch(ctx, limit, input[string](c, "method"), input[string](c, "url"), header, body)
	if err != nil {
		return nil, err
	}
	headers := map[string]domain.Value{}
	for name, values := range reply.header {
		headers[name] = strings.Join(values, ", ")
	}
	isListed := slices.Contains(input[[]string](c, "retryable_status_codes"), strconv.Itoa(reply.status))
	if isListed || c.StatusUnread && reply.status >= http.StatusBadRequest {
		err = fmt.Errorf("the server answered %d %s", reply.status, http.StatusText(reply.status))
	}
	// A body is never cut. body_truncated is there for the workflows that test it.
	return domain.Values{"status_code": reply.status, "body": reply.body, "body_truncated": false, "headers": headers}, err
}
