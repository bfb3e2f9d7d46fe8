// Package dashboard is all that hermes serves over HTTP: the pages, the JSON API, metrics and webhooks.
// It keeps no state of its own: every answer is read from the store.
package dashboard

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/scheduler"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

//go:embed templates static openapi.yaml
var files embed.FS

// Options are what a server keeps for life.
type Options struct {
	Store   *state.Store
	Runner  *runner.Runner
	Log     *slog.Logger
	Version string
	Dir     string // holds the token
	TempDir string // holds large webhook bodies until their signature is checked

	// Gateway is the gateway of this process. Without one, the server takes no webhooks and executes no runs.
	Gateway   *scheduler.Gateway
	GatewayUp func(context.Context) (bool, error) // in any process; asked only if Gateway is nil
	Settings  func() Settings
}

// Settings are the options that may change while the server runs.
type Settings struct {
	Workflows workflows.Options
	Hosts     []string      // names that it answers to, beside localhost and its own address
	Grace     time.Duration // for runs that it resumed, at a shutdown
}

type server struct {
	Options
	limits    limits
	webhooks  webhookCounts
	templates sync.Map // by zone

	runs      context.Context // of the runs that it executes: they outlive their requests
	executing sync.WaitGroup
}

// Serve answers on a listener until stop is called. The grace of the runs that it executes counts from the end of ctx.
func Serve(ctx context.Context, listener net.Listener, opts Options) (stop func()) {
	runs, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &server{Options: opts, runs: runs}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { time.AfterFunc(s.Settings().Grace, func() { abort(runner.ErrShutdown) }) })
	web := &http.Server{
		Handler: s.handler(), ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTime, WriteTimeout: 2 * requestTime, IdleTimeout: time.Minute,
	}
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error("the dashboard, API and webhooks have stopped", "reason", err)
		}
	}()
	return func() {
		cancel()
		patience, giveUp := context.WithTimeout(runs, 2*time.Second)
		defer giveUp()
		if web.Shutdown(patience) != nil {
			web.Close()
		}
		s.Runner.Drain()
		s.executing.Wait()
	}
}

// The routes of the API that do without the token.
const (
	healthPattern  = "GET /healthz"
	webhookPattern = "POST /hooks/{name}"
)

func (s *server) handler() http.Handler {
	local := http.NewServeMux()
	for pattern, show := range s.pages() {
		local.Handle(pattern, s.forBrowser(show))
	}
	for pattern, answer := range s.endpoints() {
		local.Handle(pattern, s.forProgram(answer))
	}
	local.Handle("/api/", s.forProgram(func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, "there is no %s %s; /api/v1/openapi.yaml lists what there is", r.Method, r.URL.Path)
	}))
	local.Handle(healthPattern, s.asJSON(s.health))
	local.Handle("GET /signin", s.asPage(s.signIn))
	local.Handle("POST /signin", s.asPage(s.signIn))
	local.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})

	all := http.NewServeMux()
	all.Handle("/", s.screen(http.MaxBytesHandler(local, maxRequest)))
	all.Handle("/hooks/", s.asJSON(func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "a webhook is a POST to /hooks/NAME, with nothing after the name")
	}))
	all.Handle(webhookPattern, http.MaxBytesHandler(s.asJSON(s.webhook), maxWebhook))
	return hardened(all)
}
