package dataset

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

var errTotal = errors.New("it is the total of the rows above it; remove it")

// totals adds up a table's columns, to know a spreadsheet's row of totals from one more row of work.
type totals struct {
	sums []float64
	rows int
}

// isTotal takes in the next row. A total opens with a word that says so, and holds the sum of some column.
func (t *totals) isTotal(cells []string) bool {
	if t.sums == nil {
		t.sums = make([]float64, len(cells))
	}
	adds := false
	for i, cell := range cells {
		if n, ok := amount(cell); ok {
			adds = adds || n != 0 && math.Abs(n-t.sums[i]) < 0.01
			t.sums[i] += n
		}
	}
	if t.rows++; !adds || t.rows <= 2 {
		return false
	}
	label := cells[slices.IndexFunc(cells, func(cell string) bool { return cell != "" })]
	if !slices.Contains([]string{"total", "totals", "subtotal", "grandtotal", "sum"}, fold(strings.TrimSuffix(label, ":"))) {
		return false
	}
	*t = totals{}
	return true
}

// amount reads a number as a spreadsheet shows it, well enough to check a sum.
func amount(cell string) (float64, bool) {
	cell = strings.Trim(cell, "$€£ ")
	if cell == "" || !strings.Contains("-0123456789", cell[:1]) {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(cell, ",", ""), 64)
	return n, err == nil
}
