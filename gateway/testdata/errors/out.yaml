# error: HTTPRoute shop/absent: not found; create it, or correct its name in the Rollout
# error: Rollout shop/unselected: there is no HTTPRoute in namespace shop with the labels "app=none", so gatewayAPI has nothing to route; label the objects, or correct the selector
# error: HTTPRoute shop/lonely: no rule holds both Service shop/lonely-stable and Service shop/lonely-canary; list both in the rule's backendRefs, the canary with weight 0
# error: HTTPRoute shop/unnamed: it has no rule named "main"; name the rule, or correct the Rollout's config; standard CRDs before v1.4 drop the names of rules
# error: HTTPRoute shop/twice: rule 1 has two backendRefs for Service shop/twice-canary; keep one, or give each a rule
# error: HTTPRoute shop/crowded: rule 1: stable and canary hold a weight of only 1, which would give 0 percent where 20 is wanted; give stable more weight, or multiply all of the rule's weights
# error: HTTPRoute shop/full: setHeaderRoute beta needs 18 rules, over Gateway API's limit of 16; move some rules to another route, or choose one rule with ruleName
# error: Rollout shop/regex: Gateway API cannot express setHeaderRoute beta: error parsing regexp: missing closing ): `(`; correct the step
# error: HTTPRoute shop/rewrite: setMirrorRoute beta cannot be added to the matches of rule 1 (the rule replaces its path prefix, so a longer one would change the rewritten path); change the step, or choose another rule with ruleName
# error: HTTPRoute shop/traefik: its controller traefik.io/gateway-controller cannot mirror, so setMirrorRoute beta would break the route; remove the step, or abort the update. Mirrors need 3.8.3, and a GatewayClass that lists them [gateway-mirror-unsupported]
# error: Rollout shop/stream: setHeaderRoute beta is not supported by any configured router (on gatewayAPI, a TCPRoute or TLSRoute cannot match requests); change or remove the step, or abort the update
# error: HTTPRoute shop/unresolved: Gateway shop/public reports ResolvedRefs=False, BackendNotFound: "no such port"; correct the route or the Gateway, or abort the update [gateway-unresolved-refs]
# error: Rollout shop/listed: setHeaderRoute beta is not supported by any configured router (on gatewayAPI, no route is listed under httpRoutes or grpcRoutes with useHeaderRoutes: true); change or remove the step, or abort the update
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/listed","rollouts":[{"namespace":"shop","name":"listed","uid":"uid","claims":["listed-canary","listed-stable"]}]}'
  name: listed
  namespace: shop
spec:
  hostnames:
  - listed.example.com
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - name: listed-stable
      port: 80
      weight: 100
    - name: listed-canary
      port: 80
      weight: 0
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/stream","rollouts":[{"namespace":"shop","name":"stream","uid":"uid","claims":["stream-canary","stream-stable"]}]}'
  name: stream
  namespace: shop
spec:
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - name: stream-stable
      port: 80
      weight: 100
    - name: stream-canary
      port: 80
      weight: 0
