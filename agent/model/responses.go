package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// responsesFormat is OpenAI's Responses API, used without state on the server.
type responsesFormat struct{}

func (responsesFormat) path() string { return "/responses" }

func (responsesFormat) encode(rt *route, request Request) object {
	var input []any
	for _, m := range request.Messages {
		input = append(input, responseItems(rt, m)...)
	}
	body := object{"input": input, "store": false}
	if !strings.HasPrefix(rt.model, "gpt-4") { // those do not reason, and refuse the field
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	if request.System != "" {
		body["instructions"] = request.System
	}
	if rt.spec.MaxTokens > 0 {
		body["max_output_tokens"] = rt.spec.MaxTokens
	}
	if rt.spec.ReasoningEffort != "" {
		body["reasoning"] = object{"effort": rt.spec.ReasoningEffort}
	}
	return body
}

func (responsesFormat) tool(t ToolSpec) object {
	fields := t.describe("parameters")
	fields["type"], fields["strict"] = "function", false // strict would make optional parameters required
	return fields
}

func responseItems(rt *route, m Message) (items []any) {
	if raw, ok := rt.rawList(m); ok {
		return raw
	}
	if m.Role == RoleTool {
		return []any{object{"type": "function_call_output", "call_id": m.CallID, "output": m.Text}}
	}
	if m.Text != "" || len(m.Calls) == 0 {
		items = append(items, object{"role": m.Role, "content": m.Text})
	}
	for _, call := range m.Calls {
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

// rawList returns the elements of a turn that is replayed, in the formats where a turn is a list.
func (rt *route) rawList(m Message) (list []any, ok bool) {
	var elements []json.RawMessage
	if !rt.replays(m) || json.Unmarshal(m.Raw, &elements) != nil {
		return nil, false
	}
	for _, element := range elements {
		list = append(list, element)
	}
	return list, len(list) > 0
}

func (responsesFormat) decode(body []byte) (Reply, error) {
	var wire struct {
		Status     string
		Output     json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input   int64        `json:"input_tokens"`
			Output  int64        `json:"output_tokens"`
			Details cacheDetails `json:"input_tokens_details"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Reply{}, err
	}
	if len(wire.Output) == 0 {
		return Reply{}, errors.New("it has no output")
	}
	var items []struct {
		Type, Name, Arguments string
		CallID                string `json:"call_id"`
		Content               []struct{ Type, Text, Refusal string }
	}
	if err := json.Unmarshal(wire.Output, &items); err != nil {
		return Reply{}, err
	}
	reply := Reply{
		Message: Message{Raw: wire.Output},
		Usage:   Usage{Input: wire.Usage.Input, CachedInput: wire.Usage.Details.Cached, Output: wire.Usage.Output},
	}
	var texts []string
	for _, item := range items {
		switch item.Type {
		case "function_call":
			reply.Message.Calls = append(reply.Message.Calls, Call{item.CallID, item.Name, item.Arguments})
		case "message":
			var text strings.Builder
			for _, part := range item.Content {
				text.WriteString(part.Text)
				reply.Refusal += part.Refusal
			}
			texts = append(texts, text.String())
		}
	}
	reply.Message.Text = strings.Join(texts, "\n\n")
	switch {
	case wire.Incomplete.Reason == "content_filter":
		reply.Refusal = cmp.Or(reply.Refusal, filtered)
	case wire.Status == "incomplete":
		reply.CutOff = true
	case wire.Status != "completed" && wire.Status != "":
		return Reply{}, fmt.Errorf("its status is %s", wire.Status)
	}
	return reply, nil
}
