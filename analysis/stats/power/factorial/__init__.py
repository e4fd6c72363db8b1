"""Plans a factorial study: how many annotators find an effect of a level, or an interaction."""
