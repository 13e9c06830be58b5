package harness

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The timeout is the longest that Kubernetes permits.
// The webhook also refuses a ConfigMap of its own name, which shows when it is in force.
const webhookConfiguration = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: %[1]s.example.com
  clientConfig: {url: %[2]q, caBundle: %[3]q}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[4]s}}
  rules:
  - {apiGroups: [%[5]q], apiVersions: ["*"], resources: [%[6]s], operations: [CREATE, UPDATE]}
  - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
  matchConditions:
  - name: chosen
    expression: request.name == %[1]q || request.name == %[7]q && request.userInfo.username == %[8]q && (%[9]s)
`

// Webhook is a validating admission webhook that allows every write, but late.
// It sees the controller's and the plugin's writes to one object, dry runs included.
type Webhook struct {
	ns       *Namespace
	name     string
	delay    time.Duration
	released chan struct{}
	release  func()

	mu      sync.Mutex
	waiting int
	ended   []time.Duration
}

// Hang is Delay with no end. Only Release, the caller or the API server's timeout ends a request.
func (ns *Namespace) Hang(kind Kind, name string) *Webhook {
	ns.t.Helper()
	return ns.Delay(kind, name, time.Hour)
}

// Delay puts an object behind a Webhook on loopback, until the test ends. It is in force when Delay returns.
// A waiting request takes up one of the controller's workers, so give the test a controller of its own.
func (ns *Namespace) Delay(kind Kind, name string, delay time.Duration) *Webhook {
	ns.t.Helper()
	return ns.delay(kind, "", name, "true", delay)
}

// HangStatusWhen is Hang for the writes of a status that meet a CEL condition on object and oldObject.
func (ns *Namespace) HangStatusWhen(kind Kind, name, condition string) *Webhook {
	ns.t.Helper()
	return ns.delay(kind, "/status", name, condition, time.Hour)
}

func (ns *Namespace) delay(kind Kind, subresource, name, condition string, delay time.Duration) *Webhook {
	ns.t.Helper()
	admin := ns.cluster.Client
	mapping, err := admin.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	must(ns.t, err)
	w := &Webhook{ns: ns, delay: delay, released: make(chan struct{})}
	w.name = fmt.Sprintf("webhook-%d", ns.cluster.serial.Add(1))
	w.release = sync.OnceFunc(func() { close(w.released) })
	server := httptest.NewTLSServer(http.HandlerFunc(w.review))
	ns.t.Cleanup(server.Close)
	ns.t.Cleanup(w.release)

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	objects, err := parseManifest(fmt.Sprintf(webhookConfiguration, w.name, server.URL,
		base64.StdEncoding.EncodeToString(authority), ns.Name, kind.Group, mapping.Resource.Resource+subresource, name,
		controllerUser, condition))
	must(ns.t, err)
	must(ns.t, admin.Create(ns.ctx, objects[0]))
	ns.t.Cleanup(func() { must(ns.t, admin.Delete(ns.ctx, objects[0])) })
	ns.Await("the webhook to be in force", func() error {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.name}}
		err := ns.client.Create(ns.ctx, probe, client.DryRunAll)
		if containsAll(fmt.Sprint(err), RefusalMessage) {
			return nil
		}
		return fmt.Errorf("the probe's error is: %w", err)
	})
	return w
}

func (w *Webhook) review(out http.ResponseWriter, in *http.Request) {
	// The server notices a caller that gives up only once the body is read to its end.
	body, err := io.ReadAll(in.Body)
	var review admissionv1.AdmissionReview
	if err != nil || json.Unmarshal(body, &review) != nil || review.Request == nil {
		http.Error(out, "this is no AdmissionReview", http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.Name != w.name}
	if response.Allowed {
		w.wait(in.Context().Done())
	} else {
		response.Result = &metav1.Status{Message: RefusalMessage}
	}
	out.Header().Set("Content-Type", "application/json")
	// It fails only if the caller has gone.
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

func (w *Webhook) wait(abandoned <-chan struct{}) {
	start := time.Now()
	w.mu.Lock()
	w.waiting++
	w.mu.Unlock()
	select {
	case <-time.After(w.delay):
	case <-w.released:
	case <-abandoned:
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting--
	w.ended = append(w.ended, time.Since(start))
}

// Release allows the waiting requests, and all later ones at once.
func (w *Webhook) Release() { w.release() }

// AwaitRequest waits until a request is waiting in the webhook.
func (w *Webhook) AwaitRequest() {
	w.ns.t.Helper()
	w.ns.Await("a request to reach the webhook", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		return Equal(w.waiting > 0, true)
	})
}

// Ended returns how long each request waited that is over, whether it was answered or its caller gave up.
func (w *Webhook) Ended() []time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.ended)
}
