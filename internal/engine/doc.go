// Package engine answers the controller's calls, and watches each Rollout between them. Package plugin describes the
// order of those calls.
//
// A call takes the Rollout's lock, builds an intent, has package apply write it, and publishes one immutable
// store.Applied. Where no call will come, reconcile does the same for the Rollout that the API server has.
//
// The controller tells a plugin of no deletion or change, and takes no status from its replies. So background
// reconcilers read that result and the latest copy of the Rollout. Each has its own state and its own queue, and uses
// the background rate limit, so it cannot delay a call:
//
//   - verify asks the routers whether the weights are in effect.
//   - cleanup reverts the objects that a Rollout no longer names.
//   - albstatus refreshes status.alb.
//   - status writes the TrafficRouted condition, the events and the metrics.
//   - findFaults reports the errors that an abort has ignored.
//   - relinquish removes restored fields from our entry in managedFields.
//
// Whatever writes routed objects holds the Rollout's lock. More urgent work does not wait for the lock but takes it
// over: an abort from a call, and a call from a cleanup.
//
// A Rollout is known from its first call, or from a record that names it, until cleanup finds that it is deleted or no
// longer uses this plugin. All state may be lost at any time. What must survive a restart is in the records.
package engine
