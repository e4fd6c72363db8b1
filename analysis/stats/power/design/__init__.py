"""Power, pool size and cost of a whole study, by simulating it as it will be run and analysed."""
