"""Ways of finding annotators. Each implements `collection.recruiters.Recruiter`, and is registered in apps.py."""
