only a state with a result of its own has one in $states:
  definition:
    QueryLanguage: JSONata
    StartAt: Both
    States:
      Both:
        Type: Parallel
        Branches: [{StartAt: P, States: {P: {Type: Pass, Output: "{% $keys($states) %}", End: true}}}]
        Output: "{% $states %}"
        Next: Pick
      Pick: {Type: Succeed, Output: "{% $states.input.result %}"}
  expect: {output: [[input, context]]}
