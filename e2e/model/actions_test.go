package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// act takes one random action. Each checks the rules that it puts to the test.
func (w *world) act() {
	w.taken++
	a := pick(w, w.apps...)
	switch n := w.random.IntN(100); {
	case n < 54:
		w.advance(a)
		w.pass(w.faults(a), a)
	case n < 62:
		for _, a := range w.apps {
			w.advance(a)
		}
		w.pass(nil, w.apps...)
	case n < 72 && !a.promoted():
		w.log("abort %s", a.role)
		a.ro.Status.Abort, a.ro.Status.CurrentStepIndex, a.routed = true, new(int32(0)), false
		w.pass(w.faults(a), a)
	case n < 75 && (a.routed || !a.promoted()):
		w.revise(a)
		w.pass(w.faults(a), a)
	case n < 84:
		name := pick(w, subsets, mesh, alb, a.canaryIngress())
		w.log("a foreign edit of %s", name)
		w.meddle(name)
		w.awaitWatch(name)
	case n < 91:
		w.reset(a)
		w.pass(w.faults(a), a)
	case n < 93:
		w.corrupt(pick(w, subsets, mesh, alb, a.canaryIngress()))
	case n < 97 && w.restarts:
		w.restart()
	default:
		w.replace(a)
	}
	w.checkUsersPart()
}

// finish aborts what is under way, which must leave the objects as the user wrote them.
func (w *world) finish() {
	w.log("finish")
	for _, a := range w.apps {
		a.ro.Status.Abort = !a.promoted()
		w.pass(nil, a)
	}
}

// advance moves a Rollout on as the controller would: only after a pass that succeeded.
func (w *world) advance(a *app) {
	switch status := &a.ro.Status; {
	case !a.routed:
	case a.promoted() || status.Abort:
		w.revise(a)
	case a.podless:
		a.podless = false
	case a.lastStepDone():
		w.log("promote %s", a.role)
		w.seen["promotion"]++
		status.StableRS = status.CurrentPodHash
	default:
		*status.CurrentStepIndex++
	}
}

func (w *world) revise(a *app) {
	w.log("a new revision of %s", a.role)
	status := &a.ro.Status
	status.CurrentPodHash, status.Abort, status.CurrentStepIndex = fmt.Sprint("v", w.taken), false, new(int32(0))
	a.podless = true
}

func (w *world) faults(a *app) map[string]fault {
	kinds := []fault{conflict, conflict, refuse, refuse, fail, fail, lose, lose}
	if w.restarts {
		kinds = append(kinds, crash)
	}
	faults := map[string]fault{}
	for range pick(w, 0, 0, 1, 1, 2) {
		faults[pick(w, append(a.carriers(), subsets)...)] = pick(w, kinds...)
	}
	return faults
}

// meddle edits what is not ours, in the cluster and in Git. Each object has a
// cycle of edits, so that the order of concurrent writes decides nothing.
func (w *world) meddle(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.git[name] == nil {
		a := w.apps[slices.IndexFunc(w.apps, func(a *app) bool { return a.canaryIngress() == name })]
		n, _ := strconv.Atoi(a.note)
		if note := strconv.Itoa(n + 1); w.change(name, func(o object) { annotations(o)["note"] = note }) {
			a.note = note
		}
		return
	}
	n, _ := strconv.Atoi(at[string](annotations(w.git[name]), "edits"))
	edit := func(o object) {
		annotations(o)["edits"] = strconv.Itoa(n + 1)
		spec := at[object](o, "spec")
		switch routes := at[[]any](spec, "http"); {
		case name == subsets:
			at[object](named(at[[]any](spec, "subsets"), "canary"), "labels")["edit"] = strconv.Itoa(n)
		case n%3 == 0:
			eachSplit(o, func(route string, s split) {
				if route == "cart" {
					s["legacy"]["weight"] = float64(10 + n%50)
				}
			})
		case n%3 == 1 && name == mesh:
			named(routes, authoredRoutes[n/3%3])["timeout"] = fmt.Sprint(n, "s")
		case n%3 == 1:
			action := parse(at[string](annotations(o), actionKey+"both"))
			action["future"] = n
			annotations(o)[actionKey+"both"] = text(action)
		case name == mesh:
			spec["http"] = toggle(routes, `{"name":"docs","match":[{"uri":{"prefix":"/docs"}}],"route":[{"destination":{"host":"docs"}}]}`)
		default:
			albPaths(o)["paths"] = toggle(at[[]any](albPaths(o), "paths"),
				`{"path":"/docs","pathType":"Prefix","backend":{"service":{"name":"docs","port":{"number":80}}}}`)
		}
	}
	edit(w.git[name])
	w.change(name, edit)
}

// toggle takes an item out of a list, or puts it first. Both shift every index.
func toggle(list []any, item string) []any {
	if i := slices.IndexFunc(list, func(have any) bool { return text(have) == text(parse(item)) }); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return slices.Insert(list, 0, any(parse(item)))
}

// reset is a GitOps sync, which applies or replaces an object, or prunes the canary Ingress.
func (w *world) reset(a *app) {
	name, replace := pick(w, subsets, mesh, mesh, alb, alb, a.canaryIngress()), pick(w, false, false, true)
	w.log("a GitOps reset of %s (replace: %t)", name, replace)
	w.seen["reset"]++
	if w.git[name] == nil {
		w.delete("Ingress", name)
		a.note = ""
	} else {
		w.change(name, func(o object) {
			if o["spec"] = w.git[name]["spec"]; replace {
				clear(annotations(o))
			}
			maps.Copy(annotations(o), annotations(w.git[name]))
		})
	}
	for _, a := range w.apps {
		a.routed = false
	}
	w.awaitWatch(name)
}

func (w *world) corrupt(name string) {
	w.log("the record of %s is cut short", name)
	w.change(name, func(o object) {
		record := at[string](annotations(o), recordKey)
		annotations(o)[recordKey] = "{" + record[:len(record)/2]
	})
	w.awaitWatch(name)
	w.pass(nil, w.apps...)
}

func (w *world) restart() {
	w.log("restart")
	w.seen["restart"]++
	w.stop()
	w.start()
	w.pass(nil, w.apps...)
}

// replace deletes a Rollout, perhaps while the engine is down, and creates another in its place.
func (w *world) replace(a *app) {
	other, down := w.apps[1-slices.Index(w.apps, a)], w.restarts && pick(w, false, false, true)
	w.log("delete %s (engine down: %t)", a.ro.Name, down)
	w.seen["deletion"]++
	if down {
		w.stop()
		w.start()
	}
	w.wire.arm(map[string]fault{pick(w, mesh, alb): conflict})
	w.delete("Rollout", a.ro.Name)
	if down {
		w.must(other.reconcile(w.t.Context(), w.engine))
	}
	w.await("the release of "+a.ro.Name, func() bool {
		w.observe()
		return !slices.ContainsFunc(slices.Collect(maps.Values(w.live)), func(o object) bool {
			return strings.Contains(at[string](annotations(o), recordKey), `"name":"`+a.ro.Name+`"`)
		})
	})
	w.checkReleased(a)

	w.delete("Ingress", a.canaryIngress()) // As the garbage collector would.
	w.createRollout(a)
	w.observe()
	w.pass(nil, w.apps...)
}
