package workflows

import (
	"strings"
	"testing"
)

func BenchmarkParseHundredSteps(b *testing.B) {
	source := []byte("steps:\n" + strings.Repeat("  - run: \"true\"\n", 100))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse("/w.yaml", source, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
