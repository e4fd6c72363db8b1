"""What each design is told, records and adds to a report. Unlike `designs`, these load no statistics library."""
