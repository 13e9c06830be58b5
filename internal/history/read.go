package history

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
)

// Entry is one event of a history.
type Entry struct {
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Read returns all of a Rollout's history that Kubernetes still has, oldest first.
func Read(ctx context.Context, client *kube.Client, key types.NamespacedName) ([]Entry, error) {
	events, err := client.RolloutEvents(ctx, key)
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, event := range events {
		if slices.Contains([]string{TrafficRouted, AbortedByOperator, RolloutAborted}, event.Reason) {
			entries = append(entries, Entry{Time: event.Time.UTC(), Reason: event.Reason, Message: event.Message})
		}
	}
	return entries, nil
}

// sentenceStart finds where Describe's sentences begin. It also matches quoted text, so that a user's reason is
// skipped.
var sentenceStart = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\. (Created|Updated|Rolled back the increase on) `)

// Lines splits the message into one line for each object.
func (e Entry) Lines() []string {
	var lines []string
	start := 0
	for _, match := range sentenceStart.FindAllStringSubmatchIndex(e.Message, -1) {
		if match[2] >= 0 {
			lines = append(lines, e.Message[start:match[0]])
			start = match[2]
		}
	}
	return append(lines, e.Message[start:])
}

func (e Entry) isRepair() bool {
	return e.Reason == TrafficRouted && strings.Contains(e.Message, " ("+Repair)
}

// Recent returns the last entries: up to most repairs, and as many others. So a fight with another writer hides no step
// and no abort.
func Recent(entries []Entry, most int) []Entry {
	var recent []Entry
	kept := map[bool]int{}
	for _, entry := range slices.Backward(entries) {
		if kept[entry.isRepair()] < most {
			kept[entry.isRepair()]++
			recent = append(recent, entry)
		}
	}
	slices.Reverse(recent)
	return recent
}
