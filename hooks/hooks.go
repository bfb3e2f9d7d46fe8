// Package hooks runs users' handlers when lifecycle events happen.
//
// A hook is a folder with a HOOK.yaml and a handler. Each event starts the handler in a child process,
// so nothing that a handler does can block or crash the program that emitted the event.
package hooks

import (
	"context"
	"log/slog"
	"time"

	"github.com/hermes/hermes/internal/proc"
)

// The types of event.
const (
	GatewayStartup  = "gateway:startup"
	GatewayShutdown = "gateway:shutdown"
	RunStart        = "run:start"
	RunEnd          = "run:end"
	StepStart       = "step:start"
	StepEnd         = "step:end"
	AgentStart      = "agent:start"
	AgentStep       = "agent:step"
	AgentEnd        = "agent:end"
	CommandDenied   = "command:denied"
)

// Event is something that happened. Its Context reaches handlers as JSON, so it must hold no secret.
type Event struct {
	Type    string
	Context map[string]any

	// Origin is the AgentRequest.Hook of the run that this event belongs to, if a hook started that run.
	// That hook is not told, and no other may answer with an agent run, so hooks cannot set each other off for ever.
	Origin string
}

// Options says where hooks are and what their handlers get.
type Options struct {
	Dir     string   // holds one folder for each hook; it need not exist
	Python  string   // the interpreter for handler.py; default python3
	Gateway bool     // false loads only the hooks marked `everywhere: true`
	Environ []string // the handlers' whole environment
	Watcher *proc.Watcher
	Log     *slog.Logger
	Model   string // what _resolve_gateway_model returns

	// RunAgent carries out a handler's AIAgent call. That run's events must carry Event.Origin.
	RunAgent func(context.Context, AgentRequest) (AgentReply, error)
}

// AgentRequest is a handler's request for an agent run. Zero values mean the configured defaults.
type AgentRequest struct {
	Hook     string `json:"-"`
	Prompt   string `json:"prompt"`
	Model    string `json:"model"`
	MaxTurns int    `json:"max_turns"`
}

// AgentReply is the outcome of an agent run.
type AgentReply struct {
	Text   string `json:"text"`
	Silent bool   `json:"silent"`
	Run    string `json:"run"`
	Status string `json:"status"`
}

// Hook describes a loaded hook.
type Hook struct {
	Name       string
	Dir        string
	Handler    string        // the absolute path of its handler.py, or of its executable
	Events     []string      // types of event, or families such as run:*
	Foreign    []string      // those of Events that only Hermes Agent emits
	Everywhere bool          // it is loaded outside the gateway too
	Timeout    time.Duration // for one event
}
