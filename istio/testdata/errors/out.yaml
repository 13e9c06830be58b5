# error: DestinationRule shop/web: it has no subset "preview" (it has: stable, canary); add the subset, or correct its name in the Rollout
# error: VirtualService shop/root: http route "main" delegates to VirtualService web; name the delegate in the Rollout instead
# error: VirtualService shop/half: http route main has no destination for subset preview of host web; add both destinations to the route, the canary's with no weight; if this VirtualService delegates, name the delegate in the Rollout
# error: VirtualService shop/other: no route holds both subset stable of host web and subset preview of host web; add both destinations to the route, the canary's with no weight; if this VirtualService delegates, name the delegate in the Rollout
# error: VirtualService shop/coarse: http route @74234e98af: stable and canary hold a weight of only 4, which would give 25 percent where 1 is wanted; give stable more weight, or multiply all of the route's weights
# error: VirtualService shop/regex: setHeaderRoute beta cannot be added to the match of http route @e51919ad28 (a: one match cannot hold both regex "b.*" and regex ".*c"); use an exact value in the step, or leave that route out of routes
# error: VirtualService shop/missing: not found; create it, or correct its name in the Rollout
