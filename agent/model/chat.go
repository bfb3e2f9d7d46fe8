package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// chatFormat is OpenAI's Chat Completions, which most servers speak.
type chatFormat struct{}

func (chatFormat) path() string { return "/chat/completions" }

func (chatFormat) encode(rt *route, request Request) object {
	messages := make([]any, 0, len(request.Messages)+1)
	if request.System != "" {
		messages = append(messages, object{"role": "system", "content": request.System})
	}
	for _, m := range request.Messages {
		messages = append(messages, chatMessage(rt, m))
	}
	body := object{"messages": messages}
	switch {
	case rt.spec.MaxTokens <= 0:
	case rt.vendor == openAI || rt.vendor == azure:
		body["max_completion_tokens"] = rt.spec.MaxTokens
	default:
		body["max_tokens"] = rt.spec.MaxTokens
	}
	if rt.spec.ReasoningEffort != "" {
		body["reasoning_effort"] = rt.spec.ReasoningEffort
	}
	return body
}

func (chatFormat) tool(t ToolSpec) object {
	return object{"type": "function", "function": t.describe("parameters")}
}

func chatMessage(rt *route, m Message) any {
	if rt.replays(m) {
		return m.Raw
	}
	message := object{"role": m.Role, "content": m.Text}
	if m.Role == RoleTool {
		message["tool_call_id"] = m.CallID
	}
	if len(m.Calls) == 0 {
		return message
	}
	calls := make([]object, len(m.Calls))
	for i, call := range m.Calls {
		calls[i] = object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
	}
	message["tool_calls"] = calls
	// These reject a call that comes without their reasoning data, and accept a placeholder.
	switch rt.vendor {
	case gemini:
		calls[0]["extra_content"] = object{"google": object{"thought_signature": "skip_thought_signature_validator"}}
	case deepSeek:
		message["reasoning_content"] = ""
	}
	return message
}

func (chatFormat) decode(body []byte) (Reply, error) {
	var wire struct {
		Choices []struct {
			Message      json.RawMessage
			FinishReason string `json:"finish_reason"`
		}
		Usage chatUsage
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Reply{}, err
	}
	if len(wire.Choices) == 0 {
		return Reply{}, errors.New("it has no choices")
	}
	choice := wire.Choices[0]
	var message struct {
		Role      string
		Content   chatContent
		Refusal   string
		ToolCalls []struct {
			ID       string
			Function struct {
				Name      string
				Arguments json.RawMessage
			}
		} `json:"tool_calls"`
	}
	if len(choice.Message) > 0 {
		if err := json.Unmarshal(choice.Message, &message); err != nil {
			return Reply{}, err
		}
	}
	reply := Reply{Message: Message{Text: string(message.Content)}, Usage: wire.Usage.usage(), Refusal: message.Refusal}
	if message.Role == RoleAssistant {
		reply.Message.Raw = choice.Message
	}
	for _, call := range message.ToolCalls {
		var arguments string
		if json.Unmarshal(call.Function.Arguments, &arguments) != nil { // some servers send the object itself
			arguments = string(call.Function.Arguments)
		}
		reply.Message.Calls = append(reply.Message.Calls, Call{call.ID, call.Function.Name, arguments})
	}
	switch choice.FinishReason {
	case "length":
		reply.CutOff = true
	case "content_filter":
		reply.Refusal = cmp.Or(reply.Refusal, filtered)
	case "error", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL":
		return Reply{}, fmt.Errorf("it ended with %s", choice.FinishReason)
	}
	return reply, nil
}

const filtered = "the provider's content filter stopped the reply"

// chatContent is a string, null, or a list of parts of which the text ones count.
type chatContent string

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = chatContent(text.String())
	return nil
}

type cacheDetails struct {
	Cached int64 `json:"cached_tokens"`
}

type chatUsage struct {
	Prompt      int64        `json:"prompt_tokens"`
	Completion  int64        `json:"completion_tokens"`
	Total       int64        `json:"total_tokens"`
	Details     cacheDetails `json:"prompt_tokens_details"`
	CacheHits   int64        `json:"prompt_cache_hit_tokens"`
	Cost        any          // a number from OpenRouter; other servers put other things here
	OwnKey      bool         `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (u chatUsage) usage() Usage {
	// Some servers count hidden reasoning in the total only.
	usage := Usage{Input: u.Prompt, CachedInput: max(u.Details.Cached, u.CacheHits), Output: max(u.Completion, u.Total-u.Prompt)}
	if cost, ok := u.Cost.(float64); ok && cost >= 0 {
		if u.OwnKey { // then cost is only the router's fee
			cost += u.CostDetails.Upstream
		}
		usage.USD = &cost
	}
	return usage
}
