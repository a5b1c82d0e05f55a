## The tables of `hermes usage`, which are plain text

report-column = { $column ->
    [agent] Agent
    [day] Day
    [person] Person
    [chat] Chat
    [job] Job
    [model] Model
    [purpose] Purpose
    [calls] Calls
    [in] In
    [cached] Cached
    [out] Out
    [cost] Cost
   *[last] {""}
  }
report-all = all
report-more = { $count } more
report-lists-all = --by { $name } lists all
report-nothing = No model has been asked from { $first } to { $last }.
report-budget = Today's budget: { $used }
report-one-agent = This is the agent `default` alone. `hermes usage --by agent` shows all agents.
