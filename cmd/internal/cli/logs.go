package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/hermes/hermes/cmd/internal/logs"
	"github.com/hermes/hermes/workflows"
)

func (a *app) logsCommand() *cobra.Command {
	var query logs.Query
	var level, since string
	command := &cobra.Command{
		Use:   "logs",
		Short: "Show the gateway's log",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if err := a.configureOrLocate(); err != nil {
				return err
			}
			if query.Level, err = logs.ParseLevel(level); err != nil {
				return invalid("--level: %w", err)
			}
			if age, err := workflows.ParseDuration(since); err == nil {
				query.Since = time.Now().Add(-age)
			} else if since != "" {
				if query.Since, err = parseTime(since, a.config().Zone); err != nil {
					return invalid("--since takes an age such as 30m or 2d, or a time: %w", err)
				}
			}
			query.JSON = a.json
			return logs.Show(c.Context(), a.Stdout, a.config().LogsDir(), query)
		},
	}
	set := command.Flags()
	set.IntVarP(&query.Lines, "lines", "n", 50, "the last `N` lines; 0 for all")
	set.BoolVarP(&query.Follow, "follow", "f", false, "keep showing new lines")
	set.StringVar(&level, "level", "INFO", "the lowest level: DEBUG, INFO, WARNING or ERROR")
	set.StringVar(&since, "since", "", "an age such as 30m or 2d, or a time")
	set.StringVar(&query.Run, "run", "", "only the lines of the run with this `ID`")
	return a.jsonFlag(command)
}

// parseTime reads a time as people type it. One with no offset is in zone.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, invalid("%q is not a time such as 2027-01-04T07:00:00Z or \"2027-01-04 07:00\"", text)
}
