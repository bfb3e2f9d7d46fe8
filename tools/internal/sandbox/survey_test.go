package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hermes/hermes/tools/internal/protected"
	"github.com/hermes/hermes/tools/internal/realpath"
)

func TestAStepSeesEveryLinkMadeBeforeItBegan(t *testing.T) {
	home, keys := t.TempDir(), realpath.Resolve(t.TempDir())
	rulesSince := func(since time.Time, home string) *Rules {
		return New(Options{Paths: protected.Paths{Home: home}, Workdir: t.TempDir(), Since: since})
	}
	early := time.Now().Add(-time.Second)
	first := rulesSince(early, home)
	if rulesSince(early, home).survey != first.survey {
		t.Error("steps that began together did not share a survey")
	}
	for _, since := range []func() time.Time{time.Now, func() time.Time { return time.Time{} }} {
		link := filepath.Join(home, ".aws")
		before := rulesSince(since(), home)
		linking := os.Symlink(keys, link)
		after := rulesSince(since(), home)
		if err := errors.Join(linking, os.Remove(link)); err != nil || before.Secret(keys) || !after.Secret(keys) {
			t.Errorf("secret before the link: %v, after it: %v (%v)", before.Secret(keys), after.Secret(keys), err)
		}
	}
	if rulesSince(early, t.TempDir()).Secret(keys) {
		t.Error("it took the survey of another home")
	}
}
