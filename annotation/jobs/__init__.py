"""The one life cycle of background work. `runner` says how to add a kind of job."""
