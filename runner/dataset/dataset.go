// Package dataset streams the rows of a batch from CSV, TSV, JSON Lines, a JSON array or plain lines.
package dataset

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Options say how to read a dataset.
type Options struct {
	Name      string   // for messages and the extension; "-" is standard input
	Encoding  string   // a name such as windows-1252; empty means UTF-8. A byte order mark overrides it
	Delimiter string   // one character, "tab", or "none" for plain lines; empty to find it
	Expected  []string // the workflow's inputs: they help to find the header, and columns take these spellings
}

// Reader gives a dataset's rows in order. Its memory does not grow with their number.
type Reader struct {
	format
	name  string
	count int
}

// format is a dataset whose start has been understood.
type format struct {
	columns []string
	note    string
	next    func() (Row, error)
}

// Open reads the start of r, which is its first 64 KiB, to learn its format and columns.
// Every error, here and in rows, names the dataset.
func Open(r io.Reader, opts Options) (*Reader, error) {
	reader := &Reader{name: opts.Name}
	if opts.Name == "-" || opts.Name == "" {
		reader.name = "standard input"
	}
	src, err := openSource(r, opts)
	if err == nil {
		reader.format, err = openFormat(src, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", reader.name, err)
	}
	return reader, nil
}

func openFormat(src *source, opts Options) (format, error) {
	names := newNames(opts.Expected)
	extension := strings.ToLower(filepath.Ext(opts.Name))
	switch {
	case opts.Delimiter == "none":
		return plainLines(src, names), nil
	case strings.TrimSpace(src.start) == "" && len(src.start) < startSize:
		if extension == ".csv" || extension == ".tsv" || extension == ".json" { // with no rows, these still have a header or []
			return format{}, errors.New("the file is empty, as a failed export leaves it")
		}
		return format{columns: opts.Expected, next: func() (Row, error) { return Row{}, io.EOF }}, nil
	case opts.Delimiter != "":
	case (extension == ".jsonl" || extension == ".ndjson") && !opens(src.start, "[", "{"):
		return openJSON(names, src.nextFilled)
	case extension == ".json" || looksLikeJSON(src.start):
		return openJSON(names, splitJSON(src))
	}
	l, err := findLayout(src.start, opts.Delimiter, extension, names)
	if err != nil {
		return format{}, err
	}
	if !l.isTable {
		return plainLines(src, names), nil
	}
	return openTable(src, l, names)
}

// Columns returns the names of the columns in order. For JSON they are the keys of the rows at
// the start, and for a dataset with nothing in it the expected names.
func (r *Reader) Columns() []string { return r.columns }

// Note returns a sentence on what was passed over to reach the header, for a person to check, or "".
func (r *Reader) Note() string { return r.note }

// Next returns the next row, or [io.EOF] after the last. A bad row comes with its Err set;
// an error from Next itself means that the rest cannot be read.
func (r *Reader) Next() (Row, error) {
	row, err := r.next()
	if errors.Is(err, io.EOF) {
		return Row{}, io.EOF
	} else if err != nil {
		return Row{}, fmt.Errorf("%s: %w", r.name, err)
	}
	r.count++
	row.Number = r.count
	if row.Err != nil {
		row.Err = fmt.Errorf("%s: line %d: %w", r.name, row.Line, row.Err)
	}
	return row, nil
}

func plainLines(src *source, names names) format {
	column := names.only()
	return format{columns: []string{column}, next: func() (Row, error) {
		p, err := src.nextFilled()
		if err != nil || p.err != nil {
			return p.badRow(p.err), err
		}
		return Row{Line: p.line, Values: map[string]any{column: strings.TrimSpace(p.text)}}, nil
	}}
}
