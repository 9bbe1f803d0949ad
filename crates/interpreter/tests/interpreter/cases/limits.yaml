the last event that fits is the failure:
  history_limit: 10
  definition: &spin
    StartAt: Spin
    States:
      Spin: {Type: Pass, Parameters: {n.$: "States.MathAdd($.n, 1)"}, Next: Again}
      Again: {Type: Choice, Choices: [{Variable: $.n, NumericLessThan: 10, Next: Spin}], Default: Done}
      Done: {Type: Succeed}
  input: {n: 0}
  redrive_at: [1]
  expect: {error: States.Runtime, cause: The execution reached the maximum number of history events (10)., events: 10}

the last event that fits may be the success:
  history_limit: 44
  definition: *spin
  input: {n: 0}
  expect: {output: {n: 10}, events: 44}

Express has no limit on events:
  express: true
  history_limit: 10
  definition: *spin
  input: {n: 0}
  expect: {output: {n: 10}}

a payload may be exactly as large as the limit:
  payload_limit: 12
  definition: {StartAt: P, States: {P: {Type: Pass, Result: ééééé, End: true}}}
  expect: {output: ééééé}

no catcher sees too large an output from a Pass state:
  payload_limit: 11
  definition:
    StartAt: Outer
    States:
      Outer:
        Type: Parallel
        Catch: [{ErrorEquals: [States.ALL], Next: Outer}]
        Branches: [{StartAt: P, States: {P: {Type: Pass, Result: ééééé, End: true}}}]
        End: true
  expect: {error: States.DataLimitExceeded, history: ParallelStateStarted PassStateEntered ExecutionFailed}

a task is not called with too large an input:
  payload_limit: 10
  definition:
    StartAt: T
    States:
      T: {Type: Task, Resource: "arn:aws:lambda:eu-west-1:123456789012:function:F", Parameters: {a: too long}, End: true}
  expect: {error: States.DataLimitExceeded, history: ExecutionFailed}

data cannot nest without end:
  definition:
    StartAt: Wrap
    States:
      Wrap: {Type: Pass, Parameters: {a: {b: {c: {d: {e.$: $}}}}}, Next: Again}
      Again: {Type: Choice, Choices: [{Variable: $, IsNull: false, Next: Wrap}], Default: Done}
      Done: {Type: Succeed}
  expect: {cause: The state/task 'Wrap' returned a result nested more than 500 levels deep.}

variables are limited together:
  variables_limit: 25
  definition:
    StartAt: A
    States:
      A: {Type: Pass, Assign: {a: aaaaaaaaaa}, Next: Again}
      Again: {Type: Pass, Assign: {a: AAAAAAAAAA}, Next: B}
      B: {Type: Pass, Assign: {b: bbbbbbbbbb}, End: true}
  expect: {error: States.DataLimitExceeded, failed_state: B}

the latest value of each variable wins, and only that counts:
  variables_limit: 24
  definition:
    QueryLanguage: JSONata
    StartAt: Many
    States:
      Many: {Type: Pass, Assign: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1, h: 1, i: 1, j: 1}, Next: Few}
      Few: {Type: Pass, Assign: {a: 2, k: 2}, Next: Again}
      Again: {Type: Pass, Assign: {a: "{% $a + 1 %}", b: "{% $a %}", l: 3}, Next: Read}
      Read: {Type: Succeed, Output: "{% [$a, $b, $c, $k, $l] %}"}
  expect: {output: [3, 2, 1, 2, 3]}

a template stops as soon as it is far too large:
  payload_limit: 10
  definition:
    QueryLanguage: JSONata
    StartAt: P
    States:
      P: {Type: Pass, Output: ["{% $pad('', 200) %}", ["{% $pad('', 200) %}"], "{% $error('not reached') %}"], End: true}
  expect: {error: States.DataLimitExceeded}

a Map cannot pick from outputs that were too large to keep:
  payload_limit: 10
  definition:
    QueryLanguage: JSONata
    StartAt: M
    States:
      M:
        Type: Map
        Items: "{% [1..40] %}"
        ItemProcessor: &ten_bytes {StartAt: P, States: {P: {Type: Pass, Output: eight ch, End: true}}}
        Output: "{% $states.result[0] %}"
        End: true
  expect: {error: States.DataLimitExceeded, failed_state: M}

a Map's outputs may be of any size if its Output does not read them:
  payload_limit: 10
  definition:
    QueryLanguage: JSONata
    StartAt: M
    States:
      M: {Type: Map, Items: "{% [1..40] %}", ItemProcessor: *ten_bytes, Output: "{% $states.input %}", End: true}
  expect: {output: {}}

a Map's outputs may be of any size if its ResultPath is null:
  payload_limit: 100
  definition:
    StartAt: M
    States:
      M:
        Type: Map
        ItemProcessor:
          StartAt: P
          States: {P: {Type: Pass, Parameters: {n.$: "States.ArrayRange(1, 33, 1)"}, End: true}}
        ResultPath: null
        End: true
  input: &forty [0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]
  expect: {output: *forty}

a path that is too costly is not said to be missing:
  definition: {StartAt: P, States: {P: {Type: Pass, Parameters: {v.$: &costly "$[?(@ =~ /(a+)+b/)]"}, End: true}}}
  input: &letters [aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]
  expect:
    cause: >-
      An error occurred while executing the state 'P' (entered at the event id #2).
      Invalid path '$[?(@ =~ /(a+)+b/)]' : The path takes too many steps to evaluate

a path that is too costly decides no Choice:
  definition:
    StartAt: C
    States:
      C: {Type: Choice, Choices: [{Variable: *costly, IsPresent: false, Next: Done}]}
      Done: {Type: Succeed}
  input: *letters
  expect: {error: States.Runtime}

one path may not give far more than its input, even to a later stage that would pick from it:
  payload_limit: 40
  definition:
    StartAt: Outer
    States:
      Outer:
        Type: Parallel
        Catch: [{ErrorEquals: [States.ALL], Next: Caught}]
        Branches: [{StartAt: P, States: {P: {Type: Pass, InputPath: $..*..*..*, OutputPath: "$[0]", End: true}}}]
        End: true
      Caught: {Type: Pass, Result: caught, End: true}
  input: [[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]
  expect: {error: States.DataLimitExceeded, failed_state: P}

a cause that quotes a large value is cut short, and so can be caught:
  definition:
    QueryLanguage: JSONata
    StartAt: M
    States:
      M:
        Type: Map
        Items: "{% $pad('', 300000, 'é') %}"
        ItemProcessor: *ten_bytes
        Catch: [{ErrorEquals: [States.ALL], Output: "{% $length($states.errorOutput.Cause) %}", Next: Done}]
        Next: Done
      Done: {Type: Succeed}
  expect: {output: 32768}
