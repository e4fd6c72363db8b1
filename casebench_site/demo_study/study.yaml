slug: demo
title: Should the chatbot answer?
credit: Example study. Its queries, contexts and intended labels are model-written.
tasks: tasks.csv
baseline: no_context
plan:
  test: anova
  groups: 3
  effect: 0.7
tasks_per_annotator: 10
lease_minutes: 30
