package dashboard

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/hermes/hermes/scheduler"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// What follows is how the pages and the API alike see the installed workflows.

func (s *server) gatewayUp(ctx context.Context) (bool, error) {
	if s.Gateway != nil {
		return true, nil
	}
	return s.GatewayUp(ctx)
}

func (s *server) inspector(ctx context.Context) (scheduler.Inspector, error) {
	up, err := s.gatewayUp(ctx)
	return scheduler.Inspector{Store: s.Store, Runner: s.Runner, GatewayUp: up, Now: time.Now()}, err
}

// installed returns the installed workflows, perhaps without their steps, and the files that do not load by path.
func (s *server) installed() ([]*workflows.Workflow, map[string]error, error) {
	if s.Gateway == nil {
		return workflows.LoadInstalled(s.Settings().Workflows)
	}
	loaded, broken := s.Gateway.Workflows()
	return loaded, broken, nil
}

// workflow returns the installed workflow that a request's path names.
func (s *server) workflow(r *http.Request) (*workflows.Workflow, error) {
	outline, err := s.outline(r)
	if err != nil {
		return nil, err
	}
	return outline.Whole()
}

// outline is workflow for those who need no steps.
func (s *server) outline(r *http.Request) (*workflows.Workflow, error) {
	installed, broken, err := s.installed()
	if err != nil {
		return nil, err
	}
	name := r.PathValue("name")
	for _, workflow := range installed {
		if workflow.Name == name {
			return workflow, nil
		}
	}
	for path, fault := range broken {
		if strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) == name {
			return nil, refuse(http.StatusUnprocessableEntity, "%s does not load: %w", name, fault)
		}
	}
	return nil, fmt.Errorf("workflow %q: %w; `hermes cron list` shows those that are installed", name, state.ErrNotFound)
}

func nameOf(workflow *workflows.Workflow) string { return workflow.Name }

func (s *server) standings(ctx context.Context, of []*workflows.Workflow, recent int) ([]scheduler.Standing, error) {
	inspector, err := s.inspector(ctx)
	if err != nil {
		return nil, err
	}
	return inspector.Standings(ctx, of, recent)
}

// workflowDetail is a workflow's shape, and what `hermes why` says of it.
type workflowDetail struct {
	scheduler.Explanation
	Inputs []inputDetail `json:"inputs"`
	Steps  []stepDetail  `json:"steps"`
}

type inputDetail struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
	Default     any    `json:"default"`
	Required    bool   `json:"required"`
	Enum        []any  `json:"enum,omitempty"`
}

type stepDetail struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind"`
	Needs []string `json:"needs"`
}

func (s *server) describe(ctx context.Context, workflow *workflows.Workflow) (detail workflowDetail, err error) {
	inspector, err := s.inspector(ctx)
	if err != nil {
		return detail, err
	}
	detail.Inputs = lo.Map(workflow.Inputs, func(input workflows.Input, _ int) inputDetail { return inputDetail(input) })
	detail.Steps = lo.Map(workflow.Steps, func(step *workflows.Step, _ int) stepDetail {
		return stepDetail{step.ID, step.Action.Kind(), append([]string{}, step.Needs...)}
	})
	detail.Explanation, err = inspector.Why(ctx, workflow)
	return detail, err
}

// problem is an installed file that does not load.
type problem struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

func problemsOf(broken map[string]error) []problem {
	return lo.Map(slices.Sorted(maps.Keys(broken)), func(path string, _ int) problem { return problem{path, broken[path].Error()} })
}
