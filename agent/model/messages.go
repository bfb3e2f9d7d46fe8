package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// messagesFormat is Anthropic's Messages API.
type messagesFormat struct{}

// defaultMaxTokens is for this format, which requires a cap. More would need streaming.
const defaultMaxTokens = 16000

func (messagesFormat) path() string { return "/messages" }

func (messagesFormat) encode(rt *route, request Request) object {
	// Two cache marks: what runs of one job share, and all that the next turn of this one repeats.
	cached := object{"type": "ephemeral"}
	turns := messageTurns(rt, request.Messages)
	if len(turns) > 0 {
		blocks := turns[len(turns)-1].Content
		if block, ok := blocks[len(blocks)-1].(object); ok {
			block["cache_control"] = cached
		}
	}
	body := object{"messages": turns, "max_tokens": cmp.Or(max(rt.spec.MaxTokens, 0), defaultMaxTokens)}
	if request.System != "" {
		body["system"] = []object{{"type": "text", "text": request.System, "cache_control": cached}}
	}
	if rt.spec.ReasoningEffort != "" {
		body["output_config"] = object{"effort": rt.spec.ReasoningEffort}
	}
	return body
}

func (messagesFormat) tool(t ToolSpec) object { return t.describe("input_schema") }

type messageTurn struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

// messageTurns joins neighbours of one role, since all results of a turn's calls must come in one user message.
func messageTurns(rt *route, messages []Message) []messageTurn {
	var turns []messageTurn
	var renamed map[string]string // other providers' call ids may repeat, or hold characters that are refused here
	for i, m := range messages {
		if m.Role == RoleAssistant {
			renamed = map[string]string{}
		}
		role := m.Role
		blocks, replayed := rt.rawList(m)
		switch {
		case replayed:
		case m.Role == RoleTool:
			role = RoleUser
			blocks = []any{object{"type": "tool_result", "tool_use_id": cmp.Or(renamed[m.CallID], m.CallID), "content": m.Text, "is_error": m.Failed}}
		default:
			if strings.TrimSpace(m.Text) != "" {
				blocks = append(blocks, object{"type": "text", "text": m.Text})
			}
			for j, call := range m.Calls {
				renamed[call.ID] = fmt.Sprintf("toolu_%d_%d", i, j)
				blocks = append(blocks, object{"type": "tool_use", "id": renamed[call.ID], "name": call.Name, "input": json.RawMessage(call.Arguments)})
			}
		}
		if last := len(turns) - 1; last >= 0 && turns[last].Role == role {
			turns[last].Content = append(turns[last].Content, blocks...)
		} else if len(blocks) > 0 {
			turns = append(turns, messageTurn{role, blocks})
		}
	}
	return turns
}

func (messagesFormat) decode(body []byte) (Reply, error) {
	var wire struct {
		Content     []json.RawMessage
		StopReason  string                       `json:"stop_reason"`
		StopDetails struct{ Explanation string } `json:"stop_details"`
		Usage       struct {
			Input      int64 `json:"input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			Output     int64 `json:"output_tokens"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Reply{}, err
	}
	if wire.Content == nil && wire.StopReason == "" {
		return Reply{}, errors.New("it has no content")
	}
	u := wire.Usage
	reply := Reply{Usage: Usage{Input: u.Input + u.CacheWrite + u.CacheRead, CachedInput: u.CacheRead, Output: u.Output}}
	kept := make([]json.RawMessage, 0, len(wire.Content))
	for _, raw := range wire.Content {
		var block struct {
			Type, Text, ID, Name string
			Input                json.RawMessage
		}
		if err := json.Unmarshal(raw, &block); err != nil {
			return Reply{}, err
		}
		switch block.Type {
		case "text":
			reply.Message.Text += block.Text
			if strings.TrimSpace(block.Text) == "" {
				continue // the API writes blank blocks, and refuses them back
			}
		case "tool_use":
			reply.Message.Calls = append(reply.Message.Calls, Call{block.ID, block.Name, string(block.Input)})
		}
		kept = append(kept, raw)
	}
	switch wire.StopReason {
	case "max_tokens", "model_context_window_exceeded":
		reply.CutOff = true
	case "refusal":
		reply.Refusal = cmp.Or(wire.StopDetails.Explanation, reply.Message.Text, "no reason was given")
	}
	var err error
	reply.Message.Raw, err = json.Marshal(kept)
	return reply, err
}
