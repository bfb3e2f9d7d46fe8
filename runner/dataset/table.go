package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// table reads delimited text after its header.
type table struct {
	src         *source
	delimiter   string
	header      []string // as written
	columns     []string // by position; "" for one that has neither a name nor data
	underHeader int      // that line's number
	totals      totals
}

func openTable(src *source, l layout, names names) (format, error) {
	for src.lines < l.sample[0].line-1 {
		if _, err := src.nextLine(); err != nil {
			return format{}, err
		}
	}
	header, err := nextRecord(src, l.delimiter) // again, since the sample may hold only part of it
	if err != nil {
		return format{}, err
	}
	t := &table{src: src, delimiter: l.delimiter, header: header.cells[:header.span()], underHeader: header.lastLine + 1}
	if err = header.err; err == nil {
		err = t.nameColumns(l.sample[1:], names)
	}
	if err != nil {
		return format{}, fmt.Errorf("line %d, the header: %w", header.line, err)
	}
	f := format{columns: lo.Compact(t.columns), next: t.next}
	if len(l.above) > 0 {
		f.note = fmt.Sprintf("took line %d as the header and passed over the text above it", header.line)
	}
	return f, nil
}

func (t *table) nameColumns(sample []record, names names) error {
	for i, cell := range t.header {
		name, expected := names.spell(strings.TrimSpace(cell))
		if name == "" && slices.ContainsFunc(sample, func(r record) bool { return i < len(r.cells) && r.cells[i] != "" }) {
			name = "column_" + strconv.Itoa(i+1)
		}
		if twin := slices.Index(t.columns, name); expected && twin >= 0 {
			return fmt.Errorf("columns %d and %d both stand for the input %s; rename or remove one", twin+1, i+1, name)
		}
		for n, base := 2, name; name != "" && slices.Contains(t.columns, name); n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		t.columns = append(t.columns, name)
	}
	return nil
}

func (t *table) next() (Row, error) {
	for {
		r, err := nextRecord(t.src, t.delimiter)
		switch {
		case err != nil:
			return Row{}, err
		case errors.Is(r.err, errTooLong):
			return r.badRow(r.err), nil
		case r.err != nil: // show what there is of it, so that it can be found among the results
			r.cells = strings.Split(strings.ToValidUTF8(strings.ReplaceAll(r.text, "\x00", "\uFFFD"), "\uFFFD"), t.delimiter)
			return t.row(r), nil
		case len(t.header) > 1 && slices.Equal(r.cells[:r.span()], t.header):
			t.totals = totals{} // files that were joined repeat their header; with one column, it could as well be a value
		case len(t.header) > 1 && r.line == t.underHeader && isRule(r.text, t.delimiter):
		default:
			return t.row(r), nil
		}
	}
}

// isRule reports whether a line is the dashes that Markdown and SQL clients draw under a header.
func isRule(line, delimiter string) bool {
	return strings.Contains(line, "---") && strings.Trim(line, "-+: "+delimiter) == ""
}

func (t *table) row(r record) Row {
	row := Row{Line: r.line}
	if err := t.misfit(r); err != nil {
		row = r.badRow(err)
	} else if t.totals.isTotal(r.cells[:len(t.columns)]) {
		row = r.badRow(errTotal)
	}
	row.Values = make(map[string]any, len(t.columns))
	for i, name := range t.columns[:min(len(t.columns), len(r.cells))] {
		if i == len(t.columns)-1 && r.span() > len(t.columns) {
			r.cells[i] = strings.Join(r.cells[i:], t.delimiter)
		}
		if name != "" {
			row.Values[name] = r.cells[i]
		}
	}
	return row
}

// misfit returns why a record's cells cannot be read or do not line up with the header, if so.
func (t *table) misfit(r record) error {
	if r.err != nil {
		return r.err
	}
	if width := len(t.columns); !r.fits(width) {
		hint := "add the missing ones, even if they are empty"
		if r.lastLine > r.line {
			hint = fmt.Sprintf("a quoted cell makes it run to line %d", r.lastLine)
		} else if len(r.cells) > width {
			hint = fmt.Sprintf("put a cell that holds %q in quotes", t.delimiter)
		}
		return fmt.Errorf("its number of cells is %d where the header has %d; %s", len(r.cells), width, hint)
	}
	for i, name := range t.columns {
		if name == "" && r.cells[i] != "" {
			return fmt.Errorf("it has a value in column %d, which has no name; give it one in the header", i+1)
		}
	}
	return nil
}
