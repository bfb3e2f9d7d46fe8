package model

import (
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
)

func TestEverySpellingGivesTheSameSpec(t *testing.T) {
	want := Spec{
		Model: "m", BaseURL: "u", APIMode: "responses", APIKeys: []string{"k"}, KeyEnv: "K", Timeout: 9, MaxTokens: 7,
		ExtraHeaders: map[string]string{"A": "b"}, Disabled: true,
	}
	for _, text := range []string{
		"{default: m, base_url: u, api_mode: responses, api_key: k, key_env: K, timeout: 9, max_tokens: 7, extra_headers: {A: b}, enabled: false}",
		"{model: m, api: u, transport: responses, apiKey: k, api_key_env: K, request_timeout_seconds: 9, maxTokens: 7, default_headers: {A: b}, enabled: false}",
		"{default_model: m, url: u, transport: responses, api_keys: [k], key_env: K, timeout: 9, max_tokens: 7, default_headers: {A: a}, extra_headers: {A: b}, enabled: false}",
	} {
		var got Spec
		if err := yaml.Unmarshal([]byte(text), &got); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", text, err, cmp.Diff(want, got))
		}
	}
}
