a task is scheduled again, with its variables and with fresh retries:
  definition:
    StartAt: Set
    States:
      Set: {Type: Pass, Assign: {x: kept}, Next: T}
      T:
        Type: Task
        Resource: &function "arn:aws:lambda:eu-west-1:123456789012:function:F"
        Parameters:
          {x.$: $x, retries.$: $$.State.RetryCount, count.$: $$.Execution.RedriveCount, time.$: $$.Execution.StartTime}
        Retry: [{ErrorEquals: [Busy], MaxAttempts: 1}]
        ResultSelector: {sent.$: $, redriven.$: $$.Execution.RedriveTime}
        End: true
  tasks: {T: [{throw: Busy}, {throw: Busy}, {throw: Busy}, {}]}
  redrive_at: [0.5, 100.25, 200]
  expect:
    scheduled_at: [0, 1, 100.25, 101.25]
    output: {sent: {x: kept, retries: 1, count: 1, time: "2025-01-01T00:00:00Z"}, redriven: "2025-01-01T00:01:40.250Z"}

only the iterations that did not succeed run again:
  definition:
    StartAt: M
    States:
      M:
        Type: Map
        MaxConcurrency: 2
        ItemProcessor: {StartAt: T, States: {T: {Type: Task, Resource: *function, End: true}}}
        End: true
  input: [a, b, c, d]
  tasks: {T: [{after: 1}, {after: 9}, {after: 1, throw: Snap}, {after: 1}]}
  redrive_at: [5]
  expect: {output: [a, b, c, d], scheduled_at: [0, 0, 1, 5, 5, 6], cancelled: [T]}

a Fail state is entered again:
  definition: {StartAt: F, States: {F: {Type: Fail, Error: Doom}}}
  redrive_at: [1]
  expect: {error: Doom, history: ExecutionFailed ExecutionRedriven FailStateEntered ExecutionFailed}

a Wait keeps its end, and the machine's timeout starts again:
  definition: {TimeoutSeconds: 10, StartAt: W, States: {W: {Type: Wait, Seconds: 25, End: true}}}
  redrive_at: [20]
  expect: {elapsed: 25, history: ExecutionTimedOut^0 ExecutionRedriven WaitStateExited ExecutionSucceeded}

the reply to a stopped attempt is stale after the redrive:
  definition: {StartAt: T, States: {T: {Type: Task, Resource: *function, End: true}}}
  tasks: {T: [{after: 5, return: old}, {after: 10, return: new}]}
  stop_at: [1]
  redrive_at: [2]
  expect: {output: new, elapsed: 12, cancelled: [T]}

every branch runs again after too large an output:
  payload_limit: 20
  definition:
    StartAt: P
    States:
      P:
        Type: Parallel
        End: true
        Branches:
          - {StartAt: A, States: {A: {Type: Task, Resource: *function, End: true}}}
          - {StartAt: B, States: {B: {Type: Task, Resource: *function, End: true}}}
  tasks: {A: [{return: aaaaaaaaaa}, {return: a}], B: [{return: bbbbbbbbbb}, {return: b}]}
  redrive_at: [1]
  expect: {output: [a, b]}

after too large a payload, the branches that succeeded run again too:
  payload_limit: 10
  definition:
    StartAt: Both
    States:
      Both:
        Type: Parallel
        Branches:
          - {StartAt: A, States: {A: {Type: Task, Resource: "arn:aws:lambda:eu-west-1:123456789012:function:A", End: true}}}
          - {StartAt: B, States: {B: {Type: Task, Resource: "arn:aws:lambda:eu-west-1:123456789012:function:B", End: true}}}
        End: true
  tasks: {A: [{return: 1}, {return: 2}], B: [{return: far too long, after: 1}, {return: 3}]}
  redrive_at: [5]
  expect: {output: [2, 3], scheduled_at: [0, 0, 5, 5]}
