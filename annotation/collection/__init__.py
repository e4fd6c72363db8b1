"""Giving out places and taking in answers.

Locks are taken in one order: study, annotators, tallies. Whatever changes how many of a task's places are free holds
the study's lock. An ordinary answer only turns its own held place into a usable judgment, so it needs no such lock.
"""
