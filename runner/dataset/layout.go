package dataset

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
)

const (
	sampleSize = 50 // records that are looked at to find the delimiter and the header
	maxTitles  = 3  // records above the header that may be as wide as it is
)

// layout is one way to read the start of a file as a table.
type layout struct {
	delimiter string
	above     []record // titles and notes
	sample    []record // the header and the rows after it
	matches   int      // cells of the header that are expected names
	fitting   int      // records of the sample that are as wide as the header, if it has several columns
	isTable   bool     // else the file is plain lines
}

// findLayout tries each likely delimiter, and keeps the one whose header has the most
// expected names, or failing that the most rows that fit it.
func findLayout(start, given, extension string, names names) (layout, error) {
	candidates, err := delimiters(given, extension)
	if err != nil {
		return layout{}, err
	}
	first, rest, _ := strings.Cut(start, "\n")
	declared, isDeclared := declaredDelimiter(first)
	if isDeclared {
		start = "\n" + rest
		if given == "" {
			candidates = []string{declared}
		}
	}
	layouts := lo.Map(candidates, func(delimiter string, _ int) layout { return tryLayout(start, delimiter, names) })
	best := slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(cmp.Compare(a.matches, b.matches), cmp.Compare(a.fitting, b.fitting))
	})
	certain := given != "" || isDeclared || slices.Contains([]string{".csv", ".tsv", ".tab"}, extension)
	best.isTable = len(best.sample) > 0 && (certain || best.looksLikeTable(extension))
	if best.isTable && !certain && len(best.sample[0].cells) == 1 {
		best.delimiter = "\t" // a list under a heading, whose commas and quotes are ordinary text
	}
	return best, nil
}

// delimiters returns those worth trying, the likeliest first.
func delimiters(given, extension string) ([]string, error) {
	switch {
	case given == "tab" || given == `\t`:
		return []string{"\t"}, nil
	case utf8.RuneCountInString(given) > 1 || strings.ContainsAny(given, "\"\r\n"):
		return nil, fmt.Errorf("--delimiter %q will not do: give one character other than a quote, or tab, or none", given)
	case given != "":
		return []string{given}, nil
	case extension == ".tsv" || extension == ".tab":
		return []string{"\t", ",", ";", "|"}, nil
	}
	return []string{",", ";", "\t", "|"}, nil
}

// declaredDelimiter reads the line "sep=;" that some programs write for Excel.
func declaredDelimiter(line string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, `"`)), "sep=")
	if !ok || rest == "" || strings.Trim(rest, rest[:1]) != "" {
		return "", false
	}
	return rest[:1], true
}

func tryLayout(start, delimiter string, names names) layout {
	src := &source{Reader: bufio.NewReader(strings.NewReader(start))}
	var records []record
	for len(records) < sampleSize {
		r, err := nextRecord(src, delimiter)
		if err != nil {
			break
		}
		records = append(records, r)
	}
	if len(start) >= startSize && len(records) > 1 && len(records) < sampleSize {
		records = records[:len(records)-1] // it may be cut short
	}
	l := layout{delimiter: delimiter}
	if len(records) == 0 {
		return l
	}
	header := skipTitles(records)
	l.matches = countExpected(records[header], names)
	for i, r := range records {
		// One cell that happens to be an input's name does not make a header of a row among its like.
		standsOut := i <= header || r.span() > records[header].span() ||
			i <= header+maxTitles && (r.span() == 1 || setApart(records[i-1], r))
		if n := countExpected(r, names); n > l.matches && (n > 1 || standsOut) {
			header, l.matches = i, n
		}
	}
	l.above, l.sample = records[:header], records[header:]
	if width := l.sample[0].span(); width > 1 {
		l.fitting = lo.CountBy(l.sample, func(r record) bool { return r.fits(width) })
	}
	return l
}

// skipTitles returns the index of the first record that is not much narrower than the table.
func skipTitles(records []record) int {
	lengths := lo.Map(records[len(records)/2:], func(r record, _ int) int { return len(r.cells) })
	slices.Sort(lengths)
	width := min(lengths[len(lengths)/2], lo.Max(lo.Map(records, func(r record, _ int) int { return r.span() })))
	for i, r := range records[:len(records)-1] {
		span := r.span()
		if r.cells == nil { // broken quotes: judge it by the look of it, so that a broken header is reported
			span = 1 + lo.CountBy([]byte(r.text), func(b byte) bool { return strings.IndexByte(",;\t|", b) >= 0 })
		}
		if 2*span > width && (span >= width || !setApart(r, records[i+1])) {
			return i
		}
	}
	return len(records) - 1
}

// setApart reports whether a blank row stands between two records.
func setApart(above, below record) bool { return below.line > above.lastLine+1 }

func countExpected(r record, names names) int {
	return len(lo.Uniq(lo.FilterMap(r.cells, func(cell string, _ int) (string, bool) { return names.spell(cell) })))
}

func (r record) fits(width int) bool { return len(r.cells) >= width && r.span() <= width }

// looksLikeTable tells a table from plain lines when the file's name does not.
func (l layout) looksLikeTable(extension string) bool {
	header := l.sample[0]
	if l.matches > 0 {
		return header.span() > 1 || len(l.above) == 0
	}
	prose := l.delimiter != "\t" && (extension == ".txt" || strings.Contains(header.text, l.delimiter+" "))
	return !prose && len(l.above) == 0 && l.fitting > 1 && 2*l.fitting > len(l.sample)
}
