package model

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hermes/hermes/internal/retry"
)

const (
	maxReply       = 32 << 20
	defaultTimeout = 10 * time.Minute
)

// route is one model at one address.
type route struct {
	registry *Registry
	spec     Spec
	provider string // as the user names it
	vendor   string // whose peculiarities apply
	model    string // as it is sent
	source   string // see [Message.Source]
	url      string
	host     string
	format   format
	keys     keySource
}

// format is a wire protocol.
type format interface {
	path() string
	encode(rt *route, request Request) object // all but the tools
	tool(ToolSpec) object
	decode(body []byte) (Reply, error)
}

type object = map[string]any

// replays reports whether a message goes back as the provider wrote it.
func (rt *route) replays(m Message) bool { return len(m.Raw) > 0 && m.Source == rt.source }

// send makes one request. Its error is an [*Error] or ctx's.
func (rt *route) send(ctx context.Context, request Request, key string) (Reply, error) {
	reply, failure := rt.exchange(ctx, request, key)
	if failure != nil {
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		}
		failure.Provider, failure.Message = rt.provider, rt.presentable(failure.Message, key)
		return Reply{}, failure
	}
	reply.Provider, reply.Model = rt.provider, rt.spec.Model
	reply.Message.Role, reply.Message.Source = RoleAssistant, rt.source
	usage := &reply.Usage
	if usage.Input <= 0 {
		usage.Input = request.Tokens()
	}
	if usage.Output <= 0 {
		usage.Output = reply.Message.Tokens()
	}
	usage.CachedInput = min(max(usage.CachedInput, 0), usage.Input)
	reply.Message.Text = dropThoughts(reply.Message.Text)
	return reply, nil
}

func (rt *route) exchange(ctx context.Context, request Request, key string) (Reply, *Error) {
	timeout := cmp.Or(retry.Seconds(rt.spec.Timeout), defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	post, err := rt.newRequest(ctx, request, key)
	if err != nil {
		return Reply{}, &Error{Kind: Invalid, Message: "cannot build the request: " + err.Error()}
	}
	var body []byte
	response, err := rt.registry.client.Do(post)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return Reply{}, &Error{Kind: Server, Message: fmt.Sprintf("no reply from %s within %s", rt.host, timeout), Fix: "raise `timeout` if the model is slow"}
	case err != nil:
		return Reply{}, rt.connectionError(err)
	case len(body) > maxReply:
		return Reply{}, &Error{Kind: Invalid, Status: response.StatusCode, Message: "the reply is over 32 MiB"}
	}
	if failure := rt.classify(response, body); failure != nil {
		return Reply{}, failure
	}
	reply, err := rt.format.decode(body)
	if err != nil {
		return Reply{}, &Error{Kind: Server, Status: response.StatusCode, Fix: "if it persists, check base_url and api_mode",
			Message: fmt.Sprintf("unusable reply from %s (%v)", rt.host, err)}
	}
	return reply, nil
}

func (rt *route) body(request Request) ([]byte, error) {
	fields := rt.format.encode(rt, request)
	fields["model"] = rt.model
	if rt.spec.Temperature != nil {
		fields["temperature"] = *rt.spec.Temperature
	}
	maps.Copy(fields, rt.spec.ExtraBody)
	body, err := json.Marshal(fields)
	if _, overridden := fields["tools"]; err != nil || overridden || len(request.Tools) == 0 {
		return body, err
	}
	tools, err := rt.registry.encodeTools(rt.format, request.Tools)
	// Spliced in, since json.Marshal would scan them again.
	return slices.Concat(body[:len(body)-1], []byte(`,"tools":`), tools, []byte("}")), err
}

func (rt *route) newRequest(ctx context.Context, request Request, key string) (*http.Request, error) {
	body, err := rt.body(request)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, rt.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "hermes")
	_, messages := rt.format.(messagesFormat)
	if messages {
		post.Header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case key == "":
	case messages && !rt.keys.bearer:
		post.Header.Set("X-Api-Key", key)
	case rt.vendor == azure && !rt.keys.bearer:
		post.Header.Set("Api-Key", key)
	default:
		post.Header.Set("Authorization", "Bearer "+key)
	}
	for name, value := range rt.spec.ExtraHeaders {
		post.Header.Set(name, value)
	}
	return post, nil
}

func (rt *route) connectionError(err error) *Error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Kind: Invalid, Message: "the certificate of " + rt.host + " is not trusted", Fix: "check base_url, or name your CA in SSL_CERT_FILE"}
	}
	// The outer errors add only the whole URL and a port that differs every time.
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return &Error{Kind: Unreachable, Message: fmt.Sprintf("cannot reach %s (%v)", rt.host, err), Fix: "check the network, base_url and that the server is running"}
}

// presentable makes one short line of a message, without the credentials that a server may echo.
func (rt *route) presentable(message, key string) string {
	const shortestSecret, longestMessage = 8, 400
	hide := func(secret string) {
		if len(secret) >= shortestSecret {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	hide(key)
	for _, value := range rt.spec.ExtraHeaders {
		hide(strings.TrimPrefix(value, "Bearer "))
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return r <= ' ' || 0x7f <= r && r <= 0xa0 })
	message = strings.Join(words, " ")
	if len(message) > longestMessage {
		message = message[:longestMessage] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

func dropThoughts(text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "<") && !strings.Contains(text, "</think>") {
		return text
	}
	return thoughts().ReplaceAllString(text, "")
}

// thoughts matches reasoning that a server left in the text: blocks that open it, closed or not, or all
// that precedes a lone closing tag when the chat template supplied the opening one.
var thoughts = sync.OnceValue(func() *regexp.Regexp {
	const tag = `(?:think|thinking|thought|reasoning)>`
	return regexp.MustCompile(`(?s)\A(?:(?:\s*<` + tag + `.*?(?:</` + tag + `|\z))+|(?:[^<]|<[^t])*?</think>[ \t]*(?:\n|\z))\s*`)
})
