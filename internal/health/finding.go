package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a Fault has to be corrected.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is the result of one check. All but those that are OK have a remedy.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`

	// Reason and Since are set if the finding is the TrafficRouted condition's.
	Reason string    `json:"-"`
	Since  time.Time `json:"-"`
	// Hold marks a wait. Unread marks something that could not be read, so the Rollout cannot be called healthy.
	Hold, Unread bool `json:"-"`
	// Installation marks a finding that is not about one Rollout.
	Installation bool `json:"-"`
}

// Findings has each message once.
type Findings []Finding

// Add appends a finding, unless its message is there already at this level or as a Fault. It returns the one in the
// list.
func (f *Findings) Add(level Level, check, message, remedy string) *Finding {
	i := slices.IndexFunc(*f, func(said Finding) bool {
		return said.Message == message && (said.Level == level || said.Level == Fault)
	})
	if i < 0 {
		i, *f = len(*f), append(*f, Finding{Level: level, Check: check, Message: message, Remedy: remedy})
	}
	return &(*f)[i]
}

// AddErr makes a finding of each error. What the user may not read is only a warning.
func (f *Findings) AddErr(level Level, check string, err error) {
	for _, err := range traffic.Flatten(err) {
		check := check
		if finding, ok := errors.AsType[*traffic.Finding](err); ok {
			check = finding.ID
		}
		cause, ok := errors.AsType[*traffic.ObjectError](err)
		switch {
		case !ok:
			f.Add(level, check, err.Error(), "check your connection to the cluster")
		case errors.Is(err, traffic.ErrForbidden):
			message := fmt.Sprintf("not checked: %s: %v", cause.Ref, cause.Cause)
			f.Add(Warning, check, message, "run this as a user who may read it").Unread = level == Fault
		default:
			f.Add(level, check, fmt.Sprintf("%s: %v", cause.Ref, cause.Cause), cause.Remedy)
		}
	}
}

// Has reports whether any finding has one of the levels.
func (f Findings) Has(levels ...Level) bool {
	return slices.ContainsFunc(f, func(finding Finding) bool { return slices.Contains(levels, finding.Level) })
}
