package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hermes/hermes/internal/retry"
)

// complaint is the error in a reply's body, whichever of the providers' shapes it has.
type complaint struct {
	Message string
	Type    string
	Param   string
	Code    any // a string or a number
	Details struct {
		ErrorCode string `json:"error_code"`
	}
}

// findComplaint decodes loosely: a field of an unexpected type is left empty.
func findComplaint(body []byte) (c complaint, found bool) {
	type holder struct{ Error json.RawMessage }
	var reply struct {
		holder
		Choices []holder
		Message string
		Detail  string
	}
	var list []holder // Gemini
	if _ = json.Unmarshal(body, &list); len(list) > 0 {
		reply.holder = list[0]
	} else {
		_ = json.Unmarshal(body, &reply)
	}
	for _, h := range append([]holder{reply.holder}, reply.Choices...) {
		if json.Unmarshal(h.Error, &c.Message) != nil {
			_ = json.Unmarshal(h.Error, &c)
		}
		if c.Message != "" || c.Type != "" || c.Code != nil {
			return c, true
		}
	}
	return complaint{Message: cmp.Or(reply.Message, reply.Detail)}, false
}

func (c complaint) is(labels ...string) bool {
	code, _ := c.Code.(string)
	return slices.Contains(labels, code) || slices.Contains(labels, c.Type) || slices.Contains(labels, c.Details.ErrorCode)
}

// says is for the failures that some providers mark by wording alone.
func (c complaint) says(phrases ...string) bool {
	message := strings.ToLower(c.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func (c complaint) kind(status int, asksToWait bool) Kind {
	badRequest := status == http.StatusBadRequest
	switch {
	case c.is("insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"organization_usage_limit_exceeded", "billing_error", "enforced_spend_limit_reached"),
		status == http.StatusPaymentRequired && !asksToWait,
		badRequest && c.says("usage limits", "credit balance"):
		return Billing
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired, c.is("rate_limit_exceeded", "rate_limit_error"):
		return RateLimit
	case c.is("context_length_exceeded", "exceed_context_size_error"), status == http.StatusRequestEntityTooLarge,
		c.says("prompt is too long", "maximum context length", "maximum prompt length", "context window", "exceeds the maximum number of tokens"):
		return Overflow
	case c.is("content_filter", "content_policy_violation"), status == http.StatusForbidden && c.says("moderation", "flagged", "guardrail"):
		return Refused
	case status == http.StatusUnauthorized, status == http.StatusForbidden, c.is("invalid_api_key", "authentication_error"),
		badRequest && c.says("api key"):
		return Auth
	case status == http.StatusNotFound:
		return NotFound
	case status == http.StatusOK, status == http.StatusConflict, retry.TemporaryStatus(status):
		return Server
	}
	return Invalid
}

// classify returns the failure that a reply stands for, or nil. A 200 can hold one too.
func (rt *route) classify(response *http.Response, body []byte) *Error {
	status := response.StatusCode
	if status/100 == 2 && !bytes.Contains(body, []byte(`"error"`)) {
		return nil
	}
	c, found := findComplaint(body)
	switch {
	case status/100 == 2 && !found:
		return nil
	case status/100 == 2:
		status = http.StatusOK
		if code, ok := c.Code.(float64); ok && code >= 400 && code < 600 {
			status = int(code)
		}
	case status/100 == 3:
		target := "another address"
		if location, err := response.Location(); err == nil {
			target = location.Scheme + "://" + location.Host
		}
		return &Error{Kind: Invalid, Status: status, Message: fmt.Sprintf("HTTP %d redirects to %s, and keys do not follow redirects", status, target),
			Fix: "set base_url to the final address"}
	}
	after := retry.After(response.Header)
	failure := &Error{Kind: c.kind(status, after > 0), Status: status, After: after}
	if failure.temporary() && response.Header.Get("X-Should-Retry") == "false" {
		failure.Kind = Invalid
	}
	if c.Message == "" && !strings.HasPrefix(strings.TrimSpace(string(body)), "<") { // a proxy's HTML says no more than its status
		c.Message = string(body)
	}
	failure.Message = fmt.Sprintf("HTTP %d: %s", status, strings.TrimRight(cmp.Or(c.Message, http.StatusText(status)), ". \n"))
	failure.Fix = rt.fix(failure.Kind, c)
	return failure
}

func (rt *route) fix(kind Kind, c complaint) string {
	switch {
	case kind == Auth && rt.keys.origin == "":
		return "no key was sent: set api_key or key_env in config.yaml"
	case kind == Auth:
		return "check " + rt.keys.origin
	case kind == Billing:
		return "add credit or raise the account's limit"
	case kind == RateLimit:
		return "send fewer requests at once, or add fallback_providers"
	case kind == Overflow:
		return "give the step less to read, or use a model with a longer context"
	case kind == NotFound:
		return fmt.Sprintf("check the model's name (%s) and base_url", rt.model)
	case c.Param == "reasoning_effort" && c.says("/v1/responses"):
		return "set `api_mode: responses`"
	case c.Param == "temperature":
		return "remove `temperature` from config.yaml"
	}
	return ""
}
