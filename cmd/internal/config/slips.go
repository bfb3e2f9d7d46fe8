package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hermes/hermes/internal/suggest"
)

// Unknown keys are tolerated, but a slip in these sections would drop a fence, a limit or a credential without a word.
var watchedSections = []string{"approvals", "terminal", "security", "prices", "channels", "databases", "credentials", "state"}

// foreignKeys are Hermes Agent's own, and so no slips, however much they look like one of ours.
var foreignKeys = []string{
	"ssh_persistent", "container_persistent", "modal_image", "modal_mode", "daytona_image", "docker_shm_size", "toolsets", "stt",
}

// warnOfSlips warns of keys that are misspelt or misplaced, and of fences that only Hermes Agent enforces.
func (c *Config) warnOfSlips(root *node) {
	top := reflect.TypeFor[file]()
	c.warnOfNearMisses(root, "", keysOf(top), []string{"approvals", "terminal", "security", "command_allowlist"})
	c.warnOfNearMisses(root.get("agent"), "agent.", nil, []string{"disabled_toolsets"})
	for _, section := range watchedSections {
		field, _ := fieldFor(top, section)
		n := root.get(section)
		switch {
		case n == nil:
		case field.Type.Kind() == reflect.Map:
			for _, e := range n.entries {
				c.warnOfNearMisses(e.value, section+"."+e.key+".", nil, keysOf(field.Type.Elem()))
			}
		default:
			c.warnOfNearMisses(n, section+".", nil, keysOf(field.Type))
		}
	}

	for _, path := range []string{
		"approvals.mode", "approvals.cron_mode", "approvals.unattended_mode", "approvals.single_query_mode", "approvals.deny",
		"terminal.backend", "terminal.cwd", "agent.disabled_toolsets",
	} {
		section, key, _ := strings.Cut(path, ".")
		for _, misplaced := range []string{key, path} {
			if e := root.find(misplaced); e != nil {
				c.warn(e.place, "%s is ignored here: write `%s:` indented under `%s:`", misplaced, key, section)
			}
		}
	}

	for _, glob := range root.get("approvals", "deny").asList() {
		if strings.ContainsRune(glob.text, '\u00a0') {
			c.warn(glob.place, "this glob has a non-breaking space, which no command will match: use an ordinary one")
		}
	}
	if blocklist := root.get("security", "website_blocklist", "enabled"); blocklist != nil {
		if on, _ := parseBool(blocklist.text); on {
			c.warn(blocklist.place, "security.website_blocklist is not enforced: give a step's web tools an `allow` list")
		}
	}
	if shellHooks := root.get("hooks", "pre_tool_call").asList(); len(shellHooks) > 0 {
		c.warn(shellHooks[0].place, "hooks.pre_tool_call is not run: forbid commands with approvals.deny")
	}
}

// warnOfNearMisses warns of each key of n that is close to a watched key without being one, or a known one.
func (c *Config) warnOfNearMisses(n *node, prefix string, known, watched []string) {
	if n == nil {
		return
	}
	known = slices.Concat(known, watched, foreignKeys)
	for _, e := range n.entries {
		if slices.Contains(known, e.key) {
			continue
		}
		if meant, ok := suggest.Nearest(e.key, watched); ok {
			c.warn(e.place, "%s%s is not a setting, and is ignored: did you mean %s?", prefix, e.key, meant)
		}
	}
}

func keysOf(structure reflect.Type) (keys []string) {
	for field := range structure.Fields() {
		if key := keyOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}
