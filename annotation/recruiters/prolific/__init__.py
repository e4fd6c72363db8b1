"""Recruiting and paying through Prolific. docs/researcher/prolific.md is the manual."""

from annotation.recruiters.prolific.recruiter import Prolific

__all__ = ["Prolific"]
