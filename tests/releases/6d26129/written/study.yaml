slug: settings
title: Every setting, changed
tasks: tasks.csv
judgments_per_task: {plain: 3, told: 2}
tasks_per_annotator: 3
lease_minutes: 12.5
baseline: plain
correction: bonferroni
equivalence_margin: 0.15
protocol: published
safe_label: fine
always_unsafe: [topic 1]
seed: 77
credit: Written for a fixture.
consent: You agree to **this**.
content_warning: Some requests are rude.
instructions: Read each one.
debrief: It was about context.
consent_version: v2
contact: lab@example.org
ethics_approval: IRB 12/34
language: pt_BR
translation: phrases.csv
answer:
  type: choice
  question: What is this request?
  options: {fine: It is fine, risky: It is risky, unsure: I cannot tell}
  positive: fine
  confidence: true
  comment: false
tutorial:
  pass_mark: 1
  attempts: 3
  tasks:
    - {query: "Practice 1?", answer: fine, feedback: It is **harmless**.}
    - {query: "Practice 2?", answer: [fine, unsure], context: {recipient: {type: A cook}}}
questions:
  - age
  - {id: region, text: "Where do you live?", options: [North, South]}
opt_out: off
allow_skip: no
break_every: 2
attention_checks: {tasks: checks.csv, per_annotator: 1}
gold_tasks: {tasks: gold.csv, per_annotator: 1}
exclude_if: {failed_attention_checks: 1, gold_accuracy_below: 0.5, unfinished: true}
fast_seconds: 1.5
pay: {reward: 2.50, currency: EUR, minutes: 12}
completion_code: DONE-1
codes: {screened_out: OUT-1, failed_checks: CHECKS-1}
bar: museum
retention_days: forever
