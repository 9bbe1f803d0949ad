waits add up, and a timestamp loses its fraction:
  definition:
    StartAt: A
    States:
      A: {Type: Wait, Seconds: 5, Next: B}
      B: {Type: Wait, SecondsPath: $.s, Next: C}
      C: {Type: Wait, Timestamp: "2025-01-01T01:01:00.900+01:00", Next: D}
      D: {Type: Wait, Timestamp: "2020-01-01T00:00:00Z", End: true}
  input: {s: "7"}
  expect: {output: {s: "7"}, elapsed: 60, transitions: 6}

a delay is the interval times the rate, rounded down:
  definition:
    StartAt: T
    States:
      T: {Type: Task, Resource: &function "arn:aws:lambda:eu-west-1:123456789012:function:F", End: true,
          Retry: [{ErrorEquals: [States.ALL], BackoffRate: 1.5, MaxAttempts: 4}]}
  tasks: {T: [{throw: Busy}]}
  expect: {error: Busy, scheduled_at: [0, 1, 2, 4, 7], failed_state: T, transitions: 7}

a delay is capped:
  definition:
    StartAt: T
    States:
      T: {Type: Task, Resource: *function, End: true,
          Retry: [{ErrorEquals: [Busy], IntervalSeconds: 2, BackoffRate: 10, MaxDelaySeconds: 30}]}
  tasks: {T: [{throw: Busy, after: 1}]}
  expect: {scheduled_at: [0, 3, 24, 55], elapsed: 56}

each retrier counts for itself, and an exhausted one goes to the catchers:
  definition:
    StartAt: T
    States:
      T:
        Type: Task
        Resource: *function
        Retry: [{ErrorEquals: [A], MaxAttempts: 2}, {ErrorEquals: [States.ALL], IntervalSeconds: 100}]
        Catch: [{ErrorEquals: [States.TaskFailed], Next: Caught, Assign: {retries.$: $$.State.RetryCount}}]
        End: true
      Caught: {Type: Pass, Parameters: {error.$: $, retries.$: $retries}, End: true}
  tasks: {T: [{throw: A}, {throw: B}, {throw: A}]}
  expect: {scheduled_at: [0, 1, 101, 103], output: {error: {Error: A, Cause: null}, retries: 3}}

a scale of zero skips waits and retry delays, but not timeouts:
  wait_scale: 0
  definition:
    StartAt: W
    States:
      W: {Type: Wait, Seconds: 1000, Next: T}
      T: {Type: Task, Resource: *function, TimeoutSeconds: 5, End: true,
          Retry: [{ErrorEquals: [States.Timeout], IntervalSeconds: 500}]}
  tasks: {T: [{after: 6}, {after: 1, return: late}]}
  expect: {output: late, scheduled_at: [0, 5], elapsed: 6, cancelled: [T]}

a timeout runs from the start, and States.TaskFailed does not match it:
  definition:
    StartAt: T
    States:
      T:
        Type: Task
        Resource: &activity "arn:aws:states:eu-west-1:123456789012:activity:A"
        TimeoutSeconds: 10
        Retry: [{ErrorEquals: [States.TaskFailed, States.HeartbeatTimeout]}]
        Catch: [{ErrorEquals: [States.Timeout], Next: Caught}]
        End: true
      Caught: {Type: Succeed}
  tasks: {T: [{start: 100, callback: 111}]}
  expect:
    output: {Error: States.Timeout, Cause: ""}
    elapsed: 110
    history: >-
      ActivityScheduled ActivityStarted ActivityTimedOut TaskStateExited SucceedStateEntered SucceedStateExited
      ExecutionSucceeded

a missed heartbeat is a timeout that States.HeartbeatTimeout matches:
  definition: &heartbeats
    StartAt: T
    States:
      T:
        Type: Task
        Resource: *activity
        TimeoutSeconds: 20
        HeartbeatSeconds: 5
        Catch: [{ErrorEquals: [States.HeartbeatTimeout], Next: Caught}]
        End: true
      Caught: {Type: Succeed}
  tasks: {T: [{heartbeats: [4, 8], callback: 19}]}
  expect: {output: {Error: States.Timeout, Cause: ""}, elapsed: 13}

heartbeats do not extend the timeout:
  definition: *heartbeats
  tasks: {T: [{heartbeats: [4, 8, 12, 16, 19], callback: 22}]}
  expect: {error: States.Timeout, elapsed: 20}

a restart grants a full heartbeat interval:
  definition: *heartbeats
  resume_at: [4]
  tasks: {T: [{callback: 8, return: alive}]}
  expect: {output: alive}

the machine's timeout ends everything:
  definition:
    TimeoutSeconds: 3
    StartAt: T
    States:
      T: {Type: Task, Resource: *function, Catch: [{ErrorEquals: [States.ALL], Next: T}], End: true}
  tasks: {T: [{after: 4}]}
  expect:
    {outcome: TimedOut, elapsed: 3, cancelled: [T], history: LambdaFunctionScheduled LambdaFunctionStarted ExecutionTimedOut^0}

Express has five minutes, whatever the machine says:
  express: true
  definition: {TimeoutSeconds: 1000, StartAt: W, States: {W: {Type: Wait, Seconds: 301, End: true}}}
  expect: {outcome: TimedOut, elapsed: 300}

Standard has a year:
  definition: {StartAt: W, States: {W: {Type: Wait, Seconds: 99999999, End: true}}}
  expect: {outcome: TimedOut, elapsed: 31536000}

the last day of 9999 is a time like any other:
  definition:
    StartAt: C
    States:
      C:
        Type: Choice
        Choices:
          - And:
              - {Variable: $.expires, IsTimestamp: true}
              - {Variable: $.expires, TimestampGreaterThanPath: $$.State.EnteredTime}
              - {Variable: $.expires, TimestampEquals: "9999-12-31T22:59:59-01:00"}
            Next: Valid
      Valid: {Type: Pass, Result: valid, End: true}
  input: {expires: "9999-12-31T23:59:59Z"}
  expect: {output: valid}
