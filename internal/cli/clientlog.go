package cli

import (
	"github.com/hashicorp/go-hclog"
	"k8s.io/klog/v2"
)

// clientLog sends client-go's log lines through hclog. Its errors become warnings, because they come from watches, and
// reads still work without those.
type clientLog struct{ log hclog.Logger }

func (clientLog) Init(klog.RuntimeInfo) {}

func (clientLog) Enabled(verbosity int) bool { return verbosity == 0 }

func (c clientLog) Info(_ int, message string, args ...any) { c.log.Debug(message, args...) }

func (c clientLog) Error(err error, message string, args ...any) {
	c.log.With("err", err).Warn(message, args...)
}

func (c clientLog) WithValues(args ...any) klog.LogSink { return clientLog{c.log.With(args...)} }

func (c clientLog) WithName(name string) klog.LogSink { return c.WithValues("logger", name) }
