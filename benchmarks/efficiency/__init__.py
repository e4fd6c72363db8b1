"""The error rates and savings of the efficient designs. `make validity` runs each module's `measure`."""
