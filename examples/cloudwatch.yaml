# An ALB canary that aborts when CloudWatch shows more than 1% errors in its target group.
# Lanekeeper keeps status.alb true, and gives a running analysis the new name of a re-created target group.
#
# The load balancer's name comes from AWS, so the controller needs a role with deploy/iam-policy.json.
# Its own queries need cloudwatch:GetMetricData and AWS_REGION.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector:
    app: web
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector:
    app: web
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
  - host: web.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: web-stable # The action's name.
            port:
              name: use-annotation # With a real port, the action is ignored.
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
  - name: load-balancer
  - name: target-group
  metrics:
  - name: error-rate
    initialDelay: 2m # CloudWatch is a minute or two behind.
    interval: 1m
    # result[0] is the requests and result[1] the errors, which have no data while there are none.
    # A canary without requests meets neither condition: that is inconclusive, and pauses the release.
    successCondition: sum(result[0].Values) > 0 && sum(result[1].Values) <= 0.01 * sum(result[0].Values)
    failureCondition: sum(result[1].Values) > 0.01 * sum(result[0].Values)
    inconclusiveLimit: 3 # A re-created target group starts with no data.
    provider:
      cloudWatch:
        interval: 5m
        metricDataQueries:
        - id: requests
          metricStat:
            stat: Sum
            period: 60
            metric:
              namespace: AWS/ApplicationELB
              metricName: RequestCount
              dimensions:
              - name: LoadBalancer
                value: app/{{args.load-balancer}}
              - name: TargetGroup
                value: targetgroup/{{args.target-group}}
        - id: errors
          metricStat:
            stat: Sum
            period: 60
            metric:
              namespace: AWS/ApplicationELB
              metricName: HTTPCode_Target_5XX_Count
              dimensions:
              - name: LoadBalancer
                value: app/{{args.load-balancer}}
              - name: TargetGroup
                value: targetgroup/{{args.target-group}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: argoproj/rollouts-demo:blue
        ports:
        - containerPort: 8080
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb:
              ingress: web
              servicePort: 80
      analysis:
        startingStep: 1 # The canary has traffic from here on.
        templates:
        - templateName: error-rate
        args:
        - name: load-balancer
          valueFrom:
            fieldRef:
              fieldPath: status.alb.loadBalancer.fullName
        - name: target-group
          valueFrom:
            fieldRef:
              fieldPath: status.alb.canaryTargetGroup.fullName
      steps:
      - setWeight: 20
      - pause: {}
      - setWeight: 60
      - pause: {}
