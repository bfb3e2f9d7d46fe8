// Package roughly words how far off a time is.
package roughly

import (
	"fmt"
	"time"
)

// When says how far t is from now, in its one most useful unit: "in 3 hours", "1 minute ago".
func When(t, now time.Time) string {
	const day = 24 * time.Hour
	span, unit, name := t.Sub(now).Abs(), time.Second, "second"
	switch {
	case span < time.Second:
		return "now"
	case span >= 2*day:
		unit, name = day, "day"
	case span >= 2*time.Hour:
		unit, name = time.Hour, "hour"
	case span >= time.Minute:
		unit, name = time.Minute, "minute"
	}
	count := span.Round(unit) / unit
	if count != 1 {
		name += "s"
	}
	if t.After(now) {
		return fmt.Sprintf("in %d %s", count, name)
	}
	return fmt.Sprintf("%d %s ago", count, name)
}
