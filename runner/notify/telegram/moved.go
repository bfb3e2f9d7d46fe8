// Package telegram forwards to internal/telegram until its last importer has moved.
package telegram

import "github.com/hermes/hermes/internal/telegram"

// See internal/telegram.
type (
	Client   = telegram.Client
	Update   = telegram.Update
	User     = telegram.User
	Callback = telegram.Callback
	Message  = telegram.Message
	Chat     = telegram.Chat
)
