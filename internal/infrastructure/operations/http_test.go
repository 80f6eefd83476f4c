package operations

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

type (
	obj = map[string]domain.Value
	arr = []domain.Value
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header()["X-Twice"] = []string{"a", "b"}
	w.WriteHeader(http.StatusServiceUnavailable)
	fmt.Fprintf(w, "%s|%s|%s|%s", r.Method, r.Header.Get("Content-Type"), r.Header.Get("X-Count"), body)
}

func TestARequestSendsStructuredValuesAndFailsOnlyOnListedStatuses(t *testing.T) {
	inputs := obj{"url": serve(t, echo) + "\n", "method": "post", "headers": obj{"x-count": 3}, "body": obj{"a": 1}, "timeout": "30"}
	outputs, err := runOperation(t, "http.request", inputs)
	require.NoError(t, err)
	assert.Equal(t, `POST|application/json|3|{"a":1}`, outputs["body"])
	assert.Equal(t, "a, b", outputs["headers"].(obj)["X-Twice"])
	for _, codes := range (arr{arr{502, 503}, arr{"503"}, "[503]", "502, 503", 503}) {
		inputs["retryable_status_codes"] = codes
		outputs, err = runOperation(t, "http.request", inputs)
		assert.EqualError(t, err, "http.request: the server answered 503 Service Unavailable")
		assert.Equal(t, 503, outputs["status_code"])
	}
}

func TestABodyArrivesWholeOrTheRequestFails(t *testing.T) {
	get := func(body string) (domain.Values, error) {
		return runOperation(t, "http.request", obj{"method": "GET", "url": serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })})
	}
	for _, body := range []string{strings.Repeat("x", run.MaxOutput), "Latin-1: caf\xe9"} {
		outputs, err := get(body)
		require.NoError(t, err)
		if outputs["body"] != body { // assert.Equal would print megabytes.
			t.Errorf("the body of %d bytes was changed", len(body))
		}
	}
	_, err := get(strings.Repeat("x", run.MaxOutput+1))
	assert.ErrorContains(t, err, "larger than the limit of 16 MiB")
}

func TestHeadersFollowARedirectOnlyWithinOneServer(t *testing.T) {
	show := func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("Referer"), r.Header.Get("Accept"))
	}
	first, other := serve(t, show), serve(t, show)
	for to, want := range map[string]string{"/here": "ABC", other: "C", other + "/?to=" + first: "C"} {
		outputs, err := runOperation(t, "http.request", obj{"method": "GET", "url": first + "/?to=" + to, "headers": `{"Authorization":"A","X-Api-Key":"B\n","Accept":"C"}`})
		require.NoError(t, err)
		assert.Equal(t, want, outputs["body"], to)
	}
}

func TestRequestErrorsShowNoCredential(t *testing.T) {
	address := strings.Replace(serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "//", "//me:hunter2@", 1)
	for want, inputs := range map[string]obj{
		"EOF":                        {"url": address + "/hunter2?token=hunter2"},
		"not a valid http":           {"url": address + "/%zz"},
		"https:// address":           {"url": strings.Replace(address, "http", "ftp", 1)},
		"invalid header field value": {"url": address, "headers": obj{"X": "hunter2\r\nY: 1"}},
		"must be a map":              {"url": address, "headers": "Authorization: hunter2"},
	} {
		inputs["method"] = "GET"
		_, err := runOperation(t, "http.request", inputs)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestASlowServerTimesOut(t *testing.T) {
	_, err := runOperation(t, "http.request", obj{"method": "GET", "timeout": "50ms", "url": serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })})
	assert.Equal(t, domain.Errorf(domain.TimedOut, "http.request: no answer within 50ms"), err)
}

func TestAWebhookGetsJSONAndMustAnswerWithSuccess(t *testing.T) {
	outputs, err := runOperation(t, "notify.send", obj{"backend": "webhook", "message": `a "b"`, "webhook_url": serve(t, echo)})
	assert.ErrorContains(t, err, "the webhook answered 503")
	assert.Equal(t, domain.Values{"backend": "webhook", "status": 503,
		"response": `POST|application/json||{"message":"a \"b\"","priority":"default","title":"AWF Workflow"}`}, outputs)

	outputs, err = New(nil).Run(t.Context(), run.OperationRequest{Name: "notify.send", NotifyBackend: "webhook",
		Inputs: obj{"message": "m", "webhook_url": serve(t, func(http.ResponseWriter, *http.Request) {})}})
	require.NoError(t, err)
	assert.Equal(t, 200, outputs["status"])
}

func TestBadInputsAreAllNamed(t *testing.T) {
	_, err := runOperation(t, "github.create_pr", obj{"titel": "x", "head": "h", "base": "", "draft": "maybe"})
	for _, want := range []string{`did you mean "title"?`, `"title" is required`, `"base" is required`, `"draft" must be true or false, not "maybe"`} {
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, domain.ExecutionFailed, domain.KindOf(err))
	_, err = runOperation(t, "http.reqest", nil)
	assert.Equal(t, domain.Errorf(domain.NotFound, `unknown operation "http.reqest"; did you mean "http.request"?`), err)
}
