package markup

import (
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
)

// maxTableWidth is the most characters that a line of a table may have once its columns are lined up.
const maxTableWidth = 100

// table lines up a paragraph that is a pipe table, to be shown as a code block: no chat service has tables.
// A wide one, or one with links, is better left as lines of text.
func (r *reader) table(node ast.Node) (string, bool) {
	paragraph, ok := node.(*ast.Paragraph)
	if !ok || len(paragraph.Source()) < 2 {
		return "", false
	}
	if !tableRule().MatchString(strings.TrimSpace(paragraph.Source()[1].Str(r.source))) {
		return "", false
	}
	rows := strings.Split(r.plain(paragraph), "\n")
	if slices.ContainsFunc(rows, func(row string) bool { return strings.Contains(row, "://") }) {
		return "", false
	}

	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 1, ' ', 0)
	for _, row := range rows {
		cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(row), "|"), "|"), "|")
		for i, cell := range cells {
			cells[i] = OneLine(cell)
		}
		_, _ = columns.Write([]byte(strings.Join(cells, "\t| ") + "\n")) // a strings.Builder never fails
	}
	_ = columns.Flush()
	for line := range strings.Lines(table.String()) {
		if utf8.RuneCountInString(line) > maxTableWidth {
			return "", false
		}
	}
	return table.String(), true
}
