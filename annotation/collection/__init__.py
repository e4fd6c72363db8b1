"""Giving out places and taking in answers.

A transaction takes its locks in this order, and may leave any out:

1. a newcomer's own arrival, while they consent (`entry.consent`);
2. the study (`Study.objects.locked`);
3. annotators, by ascending primary key (`leases.locked_annotator`; `steps.locked_run` takes 2 and 3);
4. tallies, which are locked by updating them;
5. judgments, likewise.

For example, Ann sends an answer while a researcher excludes Bob and her. Her answer locks her row, and then wants her
task's tally. If the exclusion freed Bob's place in that tally before it locked Ann, each would wait for the other. So
`decisions.exclude` locks all its annotators before it touches a tally.

Code that needs a lock out of this order skips the rows that are locked, as `leases.settle_places` does. The exception
is erasure, which updates an arrival under the study's lock. That is safe because the person has a run already, so a
second consent of theirs returns before it asks for the study.

Whatever changes how many of a task's places are free holds the study's lock. An ordinary answer only turns its own
held place into a usable judgment, so it locks just its annotator and that task's tally.
"""
