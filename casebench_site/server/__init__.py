"""The web server that `casebench serve` runs, and the processes around it."""
