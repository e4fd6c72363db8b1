"""A model drafts contexts, as a background job."""
