package openai

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"awf/internal/domain/run"
)

// statusOverloaded is the status with which some servers report an overload.
const statusOverloaded = 529

// asLimit returns failure as a limit if the answer reports one, and else as it is.
func asLimit(response *http.Response, body []byte, failure error) error {
	var answer struct{ Error struct{ Type, Code string } }
	_ = json.Unmarshal(body, &answer) // The status says enough if the body has another form.
	noCredit := answer.Error.Type == "insufficient_quota" || answer.Error.Code == "insufficient_quota"
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded:
		reset := retryAfter(response.Header.Get("Retry-After"))
		return &run.LimitError{Message: failure.Error(), ResetsAt: reset, NoCredit: noCredit && reset.IsZero()}
	case http.StatusPaymentRequired:
		return &run.LimitError{Message: failure.Error(), NoCredit: true}
	}
	return failure
}

// retryAfter reads the header, which holds seconds or a date. It returns the zero time for anything else.
func retryAfter(header string) time.Time {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Now().Add(max(time.Duration(seconds), 1) * time.Second)
	}
	date, _ := http.ParseTime(header)
	return date
}
