package notify

import (
	"context"

	"github.com/hermes/hermes/internal/wire"
)

// teams posts an Adaptive Card to a Workflows webhook.
type teams struct{ url string }

func openTeams(c Channel) (sender, error) { return teams{c.URL}, c.require("url") }

func (t teams) send(ctx context.Context, p Part) (string, error) {
	type object = map[string]any
	card := object{
		"type": "AdaptiveCard", "version": "1.4", "msteams": object{"width": "Full"},
		"body": []object{{"type": "TextBlock", "text": p.Text, "wrap": true}},
	}
	payload := object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
	reply, err := wire.Do(ctx, wire.Request{URL: t.url, Body: wire.JSON(payload)})
	if err != nil {
		return "", err
	}
	var answer struct{ Error struct{ Message string } }
	if reply.Decode(&answer); !reply.OK() || answer.Error.Message != "" {
		return "", reply.Refusal(answer.Error.Message, "copy the workflow's whole URL again, and let Anyone trigger it")
	}
	return "accepted; Teams does not report whether its workflow posted the message", nil
}
