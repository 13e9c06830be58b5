package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// The plugin has its controller's identity, so only the user agent tells the two apart.
// Everyone's writes to routed objects are logged with their answers, to learn which versions are new.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitManagedFields: true
rules:
- level: RequestResponse
  verbs: [create, update, patch]
  resources:
  - {group: networking.k8s.io, resources: [ingresses, ingresses/status]}
  - {group: networking.istio.io}
  - {group: gateway.networking.k8s.io}
  - {group: traefik.io}
- level: Metadata
  users: ["` + controllerUser + `"]
  verbs: [create, update, patch, delete, deletecollection]
- level: None
`

// Write is one writing request of a controller or its plugin, as the API server logged it.
type Write struct {
	Verb, UserAgent string
	// Resource is a plural, with any subresource: "ingresses", "rollouts/status".
	Resource, Name string
	Code           int
	DryRun         bool
	// Unchanged marks a stored write that left a routed object's resourceVersion as it was.
	Unchanged bool
	// ManagedFields marks a patch of a routed object that changes only who owns its fields.
	ManagedFields bool
	// Version is the resourceVersion of a routed object after the write.
	Version string
	// The write took effect between Received and Answered.
	Received, Answered time.Time
}

func (w Write) String() string {
	text := fmt.Sprintf("%s %s %s: %d", w.Verb, w.Resource, w.Name, w.Code)
	if w.DryRun {
		text += " (dry run)"
	}
	return text
}

// Writes is a list of requests, in the order in which they were answered.
type Writes []Write

// ByPlugin keeps the plugin's requests.
func (ws Writes) ByPlugin() Writes {
	return ws.where(func(w Write) bool { return strings.HasPrefix(w.UserAgent, "lanekeeper") })
}

// To keeps the requests to some resources.
func (ws Writes) To(resources ...string) Writes {
	return ws.where(func(w Write) bool { return slices.Contains(resources, w.Resource) })
}

// Routed is ToRoutedObjects without the requests that change only managedFields, which follow an update a second later.
func (ws Writes) Routed() Writes {
	return ws.ToRoutedObjects().where(func(w Write) bool { return !w.ManagedFields })
}

// ToRoutedObjects keeps the requests to the objects that route traffic.
func (ws Writes) ToRoutedObjects() Writes {
	return ws.To("ingresses", "virtualservices", "destinationrules",
		"httproutes", "grpcroutes", "tcproutes", "tlsroutes", "traefikservices", "ingressroutes")
}

// Stored drops dry runs and refused requests.
func (ws Writes) Stored() Writes {
	return ws.where(func(w Write) bool { return !w.DryRun && w.Code < http.StatusMultipleChoices })
}

// DryRuns keeps the dry runs.
func (ws Writes) DryRuns() Writes { return ws.where(func(w Write) bool { return w.DryRun }) }

// Conflicts keeps the requests that lost to another write.
func (ws Writes) Conflicts() Writes {
	return ws.where(func(w Write) bool { return w.Code == http.StatusConflict })
}

// Unchanged keeps the stored writes to routed objects that changed nothing.
func (ws Writes) Unchanged() Writes { return ws.where(func(w Write) bool { return w.Unchanged }) }

func (ws Writes) where(keep func(Write) bool) Writes {
	return slices.DeleteFunc(slices.Clone(ws), func(w Write) bool { return !keep(w) })
}

// Writes returns the writes to this namespace so far.
// It includes every one that the API server had received before the call.
func (ns *Namespace) Writes() Writes {
	ns.t.Helper()
	writes, err := ns.cluster.audit.writesTo(ns.Name)
	must(ns.t, err)
	return writes
}

// WritesDuring returns the writes to this namespace that were made while do ran.
func (ns *Namespace) WritesDuring(do func()) Writes {
	ns.t.Helper()
	before := len(ns.Writes())
	do()
	return ns.Writes()[before:]
}

// auditLog follows the API server's audit log.
type auditLog struct {
	path, policyPath string

	mu         sync.Mutex
	offset     int64
	unanswered map[string]received // by audit ID
	writes     map[string]Writes   // by namespace
	versions   map[string]bool     // of routed objects; etcd gives each number once
}

// received is a request, and where its arrival was logged.
type received struct {
	namespace string
	offset    int64
}

func newAuditLog(dir string) (*auditLog, error) {
	a := &auditLog{
		path:       filepath.Join(dir, "audit.log"),
		policyPath: filepath.Join(dir, "audit-policy.yaml"),
		unanswered: map[string]received{},
		writes:     map[string]Writes{},
		versions:   map[string]bool{},
	}
	return a, os.WriteFile(a.policyPath, []byte(auditPolicy), 0o600)
}

// writesTo waits for the namespace's requests under way, because a write takes effect before its answer is logged.
// It holds no lock meanwhile, since a request can hang in a webhook.
func (a *auditLog) writesTo(namespace string) (writes Writes, err error) {
	called := int64(-1)
	err = poll(func() error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if err := a.catchUp(); err != nil {
			return err
		}
		if called < 0 {
			called = a.offset
		}
		writes = slices.Clone(a.writes[namespace])
		for id, request := range a.unanswered {
			if request.namespace == namespace && request.offset < called {
				return fmt.Errorf("the API server has not answered request %s", id)
			}
		}
		return nil
	})
	return writes, err
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, a.offset, math.MaxInt64-a.offset))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		if err := a.record(line); err != nil {
			return fmt.Errorf("reading the audit log: %w", err)
		}
		a.offset += int64(len(line))
	}
	return nil
}

func (a *auditLog) record(line []byte) error {
	var event struct {
		AuditID, Stage, Verb, UserAgent, RequestURI string
		RequestReceivedTimestamp, StageTimestamp    time.Time
		ObjectRef                                   struct{ Namespace, Resource, Subresource, Name string }
		ResponseStatus                              struct{ Code int }
		User                                        struct{ Username string }
		RequestObject                               json.RawMessage
		ResponseObject                              struct {
			Metadata struct{ ResourceVersion string }
		}
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	if event.Stage == "RequestReceived" {
		a.unanswered[event.AuditID] = received{event.ObjectRef.Namespace, a.offset}
		return nil
	}
	delete(a.unanswered, event.AuditID)
	dryRun, unchanged := strings.Contains(event.RequestURI, "dryRun="), false
	if version := event.ResponseObject.Metadata.ResourceVersion; version != "" && !dryRun {
		unchanged, a.versions[version] = a.versions[version], true
	}
	if event.User.Username != controllerUser {
		return nil
	}
	ref := event.ObjectRef
	a.writes[ref.Namespace] = append(a.writes[ref.Namespace], Write{
		Verb:      event.Verb,
		UserAgent: event.UserAgent,
		Resource:  strings.TrimSuffix(ref.Resource+"/"+ref.Subresource, "/"),
		Name:      ref.Name,
		Code:      event.ResponseStatus.Code,
		DryRun:    dryRun,
		Unchanged: unchanged,
		Version:   event.ResponseObject.Metadata.ResourceVersion,
		Received:  event.RequestReceivedTimestamp,
		Answered:  event.StageTimestamp,

		ManagedFields: bytes.HasPrefix(event.RequestObject, []byte(`{"metadata":{"managedFields":`)),
	})
	return nil
}
