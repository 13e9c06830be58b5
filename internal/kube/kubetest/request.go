package kubetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Request is one request of a client.
type Request struct {
	// Verb is get, list, watch, create, patch or put. A write that stores nothing has dry-run.
	Verb                                                   string
	Group, Version, Resource, Namespace, Name, Subresource string
	Query                                                  url.Values
	Body                                                   resource.Object
	// MetadataOnly is true when the client asks for PartialObjectMetadata.
	MetadataOnly bool

	creates, replaces bool
}

// String reads like "list ingresses", "dry-run ingresses/web" or "patch rollouts/web/status".
func (r Request) String() string { return r.Verb + " " + path.Join(r.Resource, r.Name, r.Subresource) }

func (r Request) key() objectKey { return objectKey{r.Resource, r.Namespace, r.Name} }

func (r Request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)/?([^/]*)/?([^/]*)$`)

func parseRequest(in *http.Request) (Request, error) {
	parts := apiPath.FindStringSubmatch(in.URL.Path)
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodPut}
	if parts == nil || !slices.Contains(methods, in.Method) {
		return Request{}, fmt.Errorf("kubetest does not serve %s %s", in.Method, in.URL.Path)
	}
	r := Request{
		Verb:  strings.ToLower(in.Method),
		Group: parts[1], Version: parts[2], Namespace: parts[3], Resource: parts[4], Name: parts[5], Subresource: parts[6],
		Query: in.URL.Query(), MetadataOnly: strings.Contains(in.Header.Get("Accept"), "as=PartialObjectMetadata"),
		replaces: in.Method == http.MethodPut,
	}
	if in.Body != nil {
		defer in.Body.Close()
		raw, _ := io.ReadAll(in.Body)
		r.Body, _ = resource.Parse(raw)
	}
	switch {
	case in.Method == http.MethodPost:
		r.Verb, r.Name, r.creates = "create", resource.String(r.Body, "metadata", "name"), true
	case r.Query.Get("watch") == "true":
		r.Verb = "watch"
	case r.Name == "":
		r.Verb = "list"
	}
	if r.Query.Has("dryRun") {
		r.Verb = "dry-run"
	}
	return r, nil
}

// RoundTrip serves one request.
func (s *Server) RoundTrip(in *http.Request) (*http.Response, error) {
	ctx := in.Context()
	if parts := discoveryPath.FindStringSubmatch(in.URL.Path); parts != nil {
		return s.discover(in, parts[1])
	}
	request, err := parseRequest(in)
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	body := encode(request.Body) // An interceptor that does not serve echoes the request.
	serve := func() (err error) {
		body, err = s.serve(ctx, request)
		return err
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	for _, i := range s.interceptors {
		if inner := serve; i.pattern.MatchString(request.String()) {
			serve = func() error { return i.handle(ctx, request, inner) }
		}
	}
	s.mu.Unlock()

	code := http.StatusOK
	err = serve()
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code, body = int(refusal.Status().Code), encode(statusOf(refusal))
	} else if err != nil {
		return nil, err
	}
	return respond(in, code, body), nil
}

func respond(in *http.Request, code int, body io.ReadCloser) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: code, Header: header, Body: body, Request: in}
}

func encode(value any) io.ReadCloser { return io.NopCloser(strings.NewReader(resource.Text(value))) }

func statusOf(err *apierrors.StatusError) metav1.Status {
	answer := err.Status()
	answer.APIVersion, answer.Kind = "v1", "Status"
	return answer
}

func (s *Server) serve(ctx context.Context, r Request) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer resource.Object
	var err error
	switch {
	case r.Verb == "watch":
		return s.watch(ctx, r), nil
	case r.Verb == "list":
		answer = s.list(r)
	case r.creates:
		answer, err = s.create(r)
	case s.objects[r.key()] == nil:
		err = apierrors.NewNotFound(r.groupResource(), r.Name)
	case r.Verb == "get":
		answer = r.view(s.objects[r.key()])
	default:
		answer, err = s.patch(r)
	}
	return encode(answer), err
}

// view is an object in the form that the client asked for.
func (r Request) view(object resource.Object) resource.Object {
	if !r.MetadataOnly {
		return object
	}
	return resource.Object{
		"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": object["metadata"],
	}
}

// selects reports whether a list or a watch covers an object.
func (r Request) selects(key objectKey, object resource.Object) bool {
	if key.resource != r.Resource || r.Namespace != "" && key.namespace != r.Namespace {
		return false
	}
	stored := unstructured.Unstructured{Object: object}
	byLabel, labelErr := labels.Parse(r.Query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.Query.Get("fieldSelector"))
	return labelErr == nil && fieldErr == nil && stored.GroupVersionKind().Group == r.Group &&
		byLabel.Matches(labels.Set(stored.GetLabels())) && byField.Matches(fields.Set{
		"metadata.name":       key.name,
		"involvedObject.kind": resource.String(object, "involvedObject", "kind"),
		"involvedObject.name": resource.String(object, "involvedObject", "name"),
	})
}

// list serves each page from the present state, with the version of the first.
func (s *Server) list(r Request) resource.Object {
	version, after, _ := strings.Cut(r.Query.Get("continue"), " ")
	version = cmp.Or(version, s.version())
	selected := map[string]resource.Object{}
	for key, object := range s.objects {
		if name := key.namespace + "/" + key.name; name > after && r.selects(key, object) {
			selected[name] = object
		}
	}
	names, metadata := slices.Sorted(maps.Keys(selected)), resource.Object{"resourceVersion": version}
	if limit, _ := strconv.Atoi(r.Query.Get("limit")); limit > 0 && len(names) > limit {
		names, metadata["continue"] = names[:limit], version+" "+names[limit-1]
	}
	items := []any{}
	for _, name := range names {
		items = append(items, r.view(selected[name]))
	}
	list := resource.Object{"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": items}
	if r.MetadataOnly {
		list["apiVersion"], list["kind"] = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	return list
}

func (s *Server) create(r Request) (resource.Object, error) {
	// An Event is named after its time, and a bubble's clock stands still.
	if r.Name == "" || r.Resource == "events" {
		r.Name = resource.String(r.Body, "metadata", "generateName") + s.version() + r.Name
	}
	if s.objects[r.key()] != nil {
		return nil, apierrors.NewAlreadyExists(r.groupResource(), r.Name)
	}
	return s.admit(r, resource.Without(clone(r.Body), "status")), nil
}

func (s *Server) patch(r Request) (resource.Object, error) {
	live := s.objects[r.key()]
	guard := resource.String(r.Body, "metadata", "resourceVersion")
	if guard != "" && guard != resource.String(live, "metadata", "resourceVersion") {
		return nil, apierrors.NewConflict(r.groupResource(), r.Name, errors.New("the object has been modified"))
	}
	if r.replaces {
		live = resource.Object{"status": live["status"]}
		maps.DeleteFunc(live, func(_ string, value any) bool { return value == nil })
	}
	patch := maps.Clone(r.Body)
	maps.DeleteFunc(patch, func(key string, _ any) bool { return (key == "status") != (r.Subresource == "status") })
	next, err := mergePatch(live, patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return s.admit(r, next), nil
}

func (s *Server) admit(r Request, object resource.Object) resource.Object {
	if s.mutate != nil {
		s.mutate(object)
	}
	return s.store(r.key(), clone(object), r.Verb == "dry-run")
}
