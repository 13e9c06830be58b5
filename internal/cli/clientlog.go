package cli

import (
	"context"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// clientLog sends client-go's log lines through hclog. Its errors are those of
// watches, which reads do without, so they are warnings.
type clientLog struct{ log hclog.Logger }

func (clientLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (c clientLog) Handle(_ context.Context, record slog.Record) error {
	var args []any
	record.Attrs(func(attr slog.Attr) bool {
		args = append(args, attr.Key, attr.Value.String())
		return true
	})
	level := hclog.Debug
	if record.Level >= slog.LevelWarn {
		level = hclog.Warn
	}
	c.log.Log(level, record.Message, args...)
	return nil
}

func (c clientLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		c.log = c.log.With(attr.Key, attr.Value.String())
	}
	return c
}

func (c clientLog) WithGroup(string) slog.Handler { return c }
