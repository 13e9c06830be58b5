package kube

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	krecord "k8s.io/client-go/tools/record"
	recordutil "k8s.io/client-go/tools/record/util"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const component = "lanekeeper"

var eventKind = &traffic.Kind{Name: "Event", APIVersion: "v1", Resource: "events"}

type eventRecorder = krecord.EventRecorder

// RolloutEvent is a Kubernetes Event on a Rollout.
type RolloutEvent struct {
	Rollout               types.NamespacedName
	UID                   types.UID
	Type, Reason, Message string
	// Time is when it happened. RecordEvent ignores it, and CreateEvent takes zero to mean now.
	Time time.Time
}

func (e RolloutEvent) involvedObject() *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: traffic.Rollout.APIVersion, Kind: traffic.Rollout.Name,
		Namespace: e.Rollout.Namespace, Name: e.Rollout.Name, UID: e.UID,
	}
}

// RecordEvent raises an event without waiting for it to be stored. It merges with an earlier one of the same message.
func (c *Client) RecordEvent(event RolloutEvent) {
	c.recorder().Event(event.involvedObject(), event.Type, event.Reason, event.Message)
}

// CreateEvent returns once the event is stored. It merges with no other, and a second try stores no second copy.
func (c *Client) CreateEvent(ctx context.Context, event RolloutEvent) error {
	at := metav1.NewTime(cmp.Or(event.Time, time.Now()))
	name := recordutil.GenerateEventName(event.Rollout.Name, at.UnixNano())
	_, err := eventSink{ctx, c}.Create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Rollout.Namespace, Name: name},
		InvolvedObject: *event.involvedObject(),
		Type:           event.Type, Reason: event.Reason, Message: event.Message,
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		Count: 1, FirstTimestamp: at, LastTimestamp: at,
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return explain(traffic.RolloutRef(event.Rollout), "write of its event", err)
	}
	return nil
}

// RolloutEvents lists the events on a Rollout, and on earlier ones of its name, oldest first.
func (c *Client) RolloutEvents(ctx context.Context, key types.NamespacedName) ([]RolloutEvent, error) {
	var stored []resource.Object
	on := fields.Set{"involvedObject.kind": traffic.Rollout.Name, "involvedObject.name": key.Name}
	err := c.Each(ctx, eventKind, key.Namespace, Selectors{Fields: on.AsSelector().String()}, func(o resource.Object) {
		stored = append(stored, o)
	})
	version := func(o resource.Object) uint64 {
		return resource.Version(resource.String(o, "metadata", "resourceVersion"))
	}
	slices.SortFunc(stored, func(a, b resource.Object) int {
		return cmp.Or(eventTime(a).Compare(eventTime(b)), cmp.Compare(version(a), version(b)))
	})
	return lists.Map(stored, func(o resource.Object) RolloutEvent {
		return RolloutEvent{
			Rollout: key, UID: types.UID(resource.String(o, "involvedObject", "uid")), Time: eventTime(o),
			Type: resource.String(o, "type"), Reason: resource.String(o, "reason"), Message: resource.String(o, "message"),
		}
	}), err
}

// eventTime returns when an event last happened. Its timestamps have whole seconds, but client-go ends its name with
// the nanoseconds of its first time, in hexadecimal.
func eventTime(event resource.Object) time.Time {
	last, _ := time.Parse(time.RFC3339, resource.String(event, "lastTimestamp"))
	suffix := strings.TrimPrefix(path.Ext(resource.String(event, "metadata", "name")), ".")
	nanoseconds, _ := strconv.ParseInt(suffix, 16, 64)
	if exact := time.Unix(0, nanoseconds); exact.Unix() == last.Unix() {
		return exact
	}
	return last
}

func (c *Client) startRecorder() eventRecorder {
	// The defaults would fold or drop most warnings of a Rollout that has many.
	correlation := krecord.CorrelatorOptions{LRUCacheSize: 256, BurstSize: 200, QPS: 0.2, MaxEvents: 200}
	broadcaster := krecord.NewBroadcaster(krecord.WithContext(c.life), krecord.WithCorrelatorOptions(correlation))
	broadcaster.StartRecordingToSink(eventSink{c.life, c})
	return broadcaster.NewRecorder(nil, corev1.EventSource{Component: component})
}

// eventSink stands in for client-go's EventSinkImpl, whose typed client would add 15 MB to the binary.
type eventSink struct {
	ctx    context.Context
	client *Client
}

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(event)
	if err != nil {
		return nil, err
	}
	content["apiVersion"], content["kind"] = eventKind.APIVersion, eventKind.Name
	return s.send(func(ctx context.Context) (*unstructured.Unstructured, error) {
		return s.events(event).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	})
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.send(func(ctx context.Context) (*unstructured.Unstructured, error) {
		return s.events(event).Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	})
}

// Update is part of the interface, and the broadcaster never calls it.
func (eventSink) Update(*corev1.Event) (*corev1.Event, error) { return nil, errors.ErrUnsupported }

func (s eventSink) events(event *corev1.Event) dynamic.ResourceInterface {
	return s.client.local.objects(eventKind, event.Namespace)
}

func (s eventSink) send(request func(context.Context) (*unstructured.Unstructured, error)) (*corev1.Event, error) {
	stored, err := send(s.ctx, s.client, request)
	if err != nil {
		return nil, err
	}
	event := &corev1.Event{}
	return event, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, event)
}
